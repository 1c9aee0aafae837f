#include "burn.h"
#include <openssl/bn.h>
#include <openssl/evp.h>

static unsigned char data[1 << 16], out[(1 << 16) + 64];

static KEEP void hash(void)
{
    FOR_CPU_MS(150) EVP_Digest(data, sizeof data, out, 0, EVP_sha512(), 0);
}

static KEEP void encipher(const EVP_CIPHER *cipher)
{
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int size;
    EVP_EncryptInit(context, cipher, data, data);
    FOR_CPU_MS(75) EVP_EncryptUpdate(context, out, &size, data, sizeof data);
    EVP_CIPHER_CTX_free(context);
}

static KEEP void power(int bits)
{
    BIGNUM *base = BN_new(), *modulus = BN_new(), *result = BN_new();
    BN_CTX *context = BN_CTX_new();
    BN_rand(base, bits - 1, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ODD);
    BN_rand(modulus, bits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ODD);
    FOR_CPU_MS(100) BN_mod_exp_mont_consttime(result, base, base, modulus, context, 0);
}

int main(void)
{
    hash();
    encipher(EVP_aes_128_gcm());
    encipher(EVP_chacha20_poly1305());
    power(448);
    power(1024);
    power(2048);
    return 0;
}

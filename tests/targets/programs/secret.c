/* Works with 32 KB of ever-changing, incompressible data and a password on its stack. */
#include <stdint.h>
#include <string.h>

#include "burn.h"

static KEEP void work(void)
{
    char password[64];
    uint64_t noise[4096], state = 1;
    for (int i = 0; i < 8; i++)
        memcpy(password + 8 * i, "hunter2!", sizeof(uint64_t));
    FOR_CPU_MS(400)
    {
        for (int i = 0; i < 40960; i++)
            noise[i % 4096] = state = state * 0x9e3779b97f4a7c15U + 1;
        TOUCH(noise);
        TOUCH(password);
    }
}

int main(void)
{
    work();
    return 0;
}

#include "burn.h"

void idct_avx2(long count);
void idct_sse2(long count);

int main(void)
{
    FOR_CPU_MS(200) idct_avx2(300000);
    FOR_CPU_MS(200) idct_sse2(300000);
    return 0;
}

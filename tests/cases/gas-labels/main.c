#include "burn.h"

void checksum(long count);
void scramble(long count);
void interpret(long count);
void add_noise(long count);

int main(void)
{
    FOR_CPU_MS(100) checksum(300000);
    FOR_CPU_MS(200) scramble(600000);
    FOR_CPU_MS(100) interpret(300000);
    FOR_CPU_MS(100) add_noise(300000);
    return 0;
}

#include "burn.h"
#include <time.h>

static KEEP void poll_clock(void)
{
    struct timespec now;
    FOR_CPU_MS(600)
    for (int i = 0; i < 20000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static KEEP void outer(void)
{
    poll_clock();
}

int main(void)
{
    outer();
    return 0;
}

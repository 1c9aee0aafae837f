/* Makes a brief system call every 30 microseconds or so. Prints its user and kernel time in ms. */
#include <stdio.h>
#include <sys/resource.h>

#include "burn.h"

static long milliseconds(struct timeval time)
{
    return time.tv_sec * 1000 + time.tv_usec / 1000;
}

int main(void)
{
    FOR_CPU_MS(1000)
    for (unsigned long i = 0, x = 1; i < 25000; i++) {
        x = x * 0x9e3779b97f4a7c15UL + 1;
        __asm__ volatile("" : "+r"(x));
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld %ld\n", milliseconds(usage.ru_utime), milliseconds(usage.ru_stime));
    return 0;
}

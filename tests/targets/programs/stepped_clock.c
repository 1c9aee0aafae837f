/* A preloaded library that sets the wall clock on by the milliseconds in the file "step". */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    const int result = (int)syscall(SYS_clock_gettime, clock, time);
    FILE *file = clock == CLOCK_REALTIME ? fopen("step", "re") : NULL;
    char text[32] = "";
    if (!file)
        return result;
    const long long step = fgets(text, sizeof text, file) ? strtoll(text, NULL, 10) : 0;
    const long long stepped = time->tv_sec * 1000000000LL + time->tv_nsec + step * 1000000;
    *time = (struct timespec){stepped / 1000000000, stepped % 1000000000};
    fclose(file);
    return result;
}

/* stage NAME MILLISECONDS [COUNT]: a step of a pipeline or a build. It works so long for each byte
 * that it passes on, or for each of COUNT that it makes. It adds its name and the seconds that it
 * has lasted to the file "stages". */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static KEEP void work(long milliseconds)
{
    BURN(milliseconds);
}

int main(int argc, char **argv)
{
    const double began = now();
    prctl(PR_SET_NAME, argv[1]);
    char byte = '\n';
    for (long left = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
         argc > 3 ? left-- > 0 : read(0, &byte, 1) == 1;) {
        work(strtol(argv[2], NULL, 10));
        if (write(1, &byte, 1) != 1)
            return 1;
    }
    FILE *log = fopen("stages", "a");
    return !log || fprintf(log, "%s %f\n", argv[1], now() - began) < 0 || fclose(log);
}

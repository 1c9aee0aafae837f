/*
 * halves threads|processes COUNT MICROSECONDS [MS]: starts so many, one after another. Each spends
 * half of that CPU time in "first" and half in "second". Then main uses MS of CPU time itself.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"

static long half;

INLINED long used_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

INLINED void work(void)
{
    for (const long end = used_microseconds() + half; used_microseconds() < end;)
        for (volatile int i = 0; i < 3000; i++)
            continue;
}

static KEEP void first(void)
{
    work();
}

static KEEP void second(void)
{
    work();
}

static void *live(void *unused)
{
    first();
    second();
    return unused;
}

int main(int argc, char **argv)
{
    half = atol(argv[3]) / 2;
    for (int left = atoi(argv[2]); left > 0; left--) {
        pthread_t thread;
        if (strcmp(argv[1], "threads") == 0) {
            if (pthread_create(&thread, NULL, live, NULL) || pthread_join(thread, NULL))
                return 1;
        } else if (fork() == 0) {
            _exit(live(NULL) != NULL);
        } else if (wait(NULL) < 0) {
            return 1;
        }
    }
    if (argc > 4)
        BURN(atol(argv[4]));
    return 0;
}

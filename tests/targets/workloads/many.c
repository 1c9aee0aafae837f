/*
 * many threads|libraries COUNT: spends 2 ms in each of so many threads, all alive at once, or in
 * each of the libraries 0.so, 1.so and so on, which are built from this file too.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static pthread_barrier_t all_done;

static long cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

void work(void);
void work(void)
{
    for (const long end = cpu_time() + 2000000; cpu_time() < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

static void *run_thread(void *unused)
{
    work();
    pthread_barrier_wait(&all_done);
    return unused;
}

int main(int argc, char **argv)
{
    const int count = argc == 3 ? atoi(argv[2]) : 0;
    const int uses_threads = count && strcmp(argv[1], "threads") == 0;
    pthread_barrier_init(&all_done, NULL, uses_threads ? count + 1 : 1);
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        char name[32];
        snprintf(name, sizeof name, "./%d.so", i);
        if (!uses_threads)
            ((void (*)(void))dlsym(dlopen(name, RTLD_NOW), "work"))();
        else if (pthread_create(&thread, NULL, run_thread, NULL))
            return 1;
    }
    pthread_barrier_wait(&all_done);
    return 0;
}

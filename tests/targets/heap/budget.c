/*
 * In MB: churns through 200, leaks 30, holds 50 more for a while, and has another thread free 20.
 * Then a child frees what it has inherited, and leaks 10. Each uses other functions of the family.
 */
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define MB 1000000
#define SIZE 1000

static void *volatile kept[50 * MB / SIZE], *volatile last;

static KEEP void churn(void)
{
    for (int i = 0; i < 200 * MB / 400; i++) {
        last = malloc(100);
        last = realloc(last, 300);
        free(last);
    }
}

static KEEP void leak(void)
{
    for (int i = 0; i < 30 * MB / SIZE; i++)
        last = i % 2 ? calloc(10, SIZE / 10) : memalign(64, SIZE);
}

static KEEP void hold(void)
{
    for (int i = 0; i < 50 * MB / SIZE; i++)
        if (posix_memalign((void **)&kept[i], 32, SIZE))
            abort();
    usleep(20000);
    for (int i = 0; i < 50 * MB / SIZE; i++)
        free(kept[i]);
}

static KEEP void *hand_over(void *nothing)
{
    for (int i = 0; i < 20 * MB / SIZE; i++)
        kept[i] = malloc(SIZE);
    return nothing;
}

static void *take_over(void *nothing)
{
    for (int i = 0; i < 20 * MB / SIZE; i++)
        free(kept[i]);
    return nothing;
}

static KEEP void leak_in_child(void)
{
    for (int i = 0; i < 10 * MB / SIZE; i++)
        last = malloc(SIZE);
}

static KEEP void map(void)
{
    munmap(mmap(NULL, (size_t)40 * MB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
           (size_t)40 * MB);
    last = mmap(NULL, (size_t)900 * MB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(void)
{
    pthread_t thread;
    churn();
    leak();
    hold();
    map();
    pthread_create(&thread, NULL, hand_over, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        take_over(NULL);
        leak_in_child();
        _exit(0);
    }
    wait(NULL);
    pthread_create(&thread, NULL, take_over, NULL);
    pthread_join(thread, NULL);
    puts("done");
    return 3;
}

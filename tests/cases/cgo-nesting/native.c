#include <pthread.h>
#include <string.h>

#include "burn.h"

void goMiddle(void);
void goFromThread(void);

/* It has Go's register for its own, and lies far from where Go called. */
void c_inner(void)
{
    char pad[100000];
    memset(pad, 1, sizeof pad);
#if defined __x86_64__
    __asm__ volatile("mov $1, %%r14" : : "r"(pad) : "r14", "memory");
#elif defined __aarch64__
    __asm__ volatile("mov x28, 1" : : "r"(pad) : "x28", "memory");
#else
#error "name the register in which Go keeps its goroutine"
#endif
    BURN(200);
}

void c_outer(void)
{
    goMiddle();
}

static void *c_thread(void *unused)
{
    goFromThread();
    return unused;
}

void c_spawn(void)
{
    pthread_t thread;
    pthread_create(&thread, 0, c_thread, 0);
    pthread_join(thread, 0);
}

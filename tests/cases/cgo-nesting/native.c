#include <pthread.h>
#include <string.h>
#include <unistd.h>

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

/* A thread's first microseconds, before the library has told the kernel of it, made long. */
static void start_slowly(void)
{
    void *list;
    size_t size;
    if (syscall(SYS_get_robust_list, 0, &list, &size))
        return;
    syscall(SYS_set_robust_list, NULL, size);
    BURN(20);
    syscall(SYS_set_robust_list, list, size);
}

static void *c_thread(void *unused)
{
    start_slowly();
    goFromThread();
    return unused;
}

void c_spawn(void)
{
    pthread_t thread;
    pthread_create(&thread, 0, c_thread, 0);
    pthread_join(thread, 0);
}

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

enum {
    GUARD = LARGEST_PAGE,
    SIZE = 1 << 20
};

void run_on(void (*function)(void), char *top, char *limit);
void start_fiber(void (*function)(void), char *top);

static char *limit;

static KEEP void leaf(void)
{
    BURN(200);
}

static KEEP void grow(void (*function)(void))
{
    char *area = mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED || mprotect(area, GUARD, PROT_NONE))
        exit(1);
    run_on(function, area + SIZE, limit);
}

static KEEP void second(void)
{
    leaf();
}

static KEEP void first(void)
{
    grow(second);
    leaf();
}

static KEEP void *parse(void *unused)
{
    limit = (char *)__builtin_frame_address(0) - SIZE;
    grow(first);
    return unused;
}

static KEEP void fiber(void)
{
    leaf();
    _exit(0);
}

int main(void)
{
    static char fiber_stack[1 << 16] __attribute__((aligned(16)));
    pthread_t thread;
    pthread_create(&thread, 0, parse, 0);
    pthread_join(thread, 0);
    start_fiber(fiber, fiber_stack + sizeof fiber_stack);
}

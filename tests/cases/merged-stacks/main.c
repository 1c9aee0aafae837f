#include <pthread.h>
#include <sys/mman.h>

#include "burn.h"

enum {
    THREADS = 3,
    PAGE = LARGEST_PAGE,
    SIZE = 2 << 20,
    GUARD_INSTALL = 102
};

static KEEP void leaf(void)
{
    BURN(200);
}

static KEEP void down(int depth)
{
    char padding[10000];
    for (int i = 0; i < (int)sizeof padding; i += 1000)
        padding[i] = 0;
    TOUCH(padding);
    if (depth)
        down(depth - 1);
    else
        leaf();
    TOUCH(padding);
}

static void *thread_main(void *unused)
{
    down(40);
    return unused;
}

int main(void)
{
    char *stacks = mmap(0, (size_t)(THREADS + 1) * SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    for (size_t i = 0; i < THREADS; i++) {
        madvise(stacks + i * SIZE, PAGE, GUARD_INSTALL); /* older kernels do without */
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, stacks + i * SIZE + PAGE, SIZE - PAGE);
        pthread_t thread;
        pthread_create(&thread, &attributes, thread_main, 0);
        pthread_join(thread, 0);
    }
}

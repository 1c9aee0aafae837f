#include "burn.h"
#include <ucontext.h>

static ucontext_t scheduler, fibers[2];
static char stacks[2][64 * 1024];

static KEEP void leaf(void)
{
    BURN(12);
}

static KEEP void step(ucontext_t *self)
{
    leaf();
    swapcontext(self, &scheduler);
}

static KEEP void first_fiber(void)
{
    for (;;)
        step(&fibers[0]);
}
static KEEP void second_fiber(void)
{
    for (;;)
        step(&fibers[1]);
}

static KEEP void schedule(void)
{
    for (int round = 0; round < 10; round++) {
        swapcontext(&scheduler, &fibers[0]);
        swapcontext(&scheduler, &fibers[1]);
        leaf();
    }
}

int main(void)
{
    for (int i = 0; i < 2; i++) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack.ss_sp = stacks[i];
        fibers[i].uc_stack.ss_size = sizeof stacks[i];
        fibers[i].uc_link = &scheduler;
        makecontext(&fibers[i], i ? second_fiber : first_fiber, 0);
    }
    schedule();
    return 0;
}

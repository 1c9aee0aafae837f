#include <time.h>
#include <unistd.h>

#include "burn.h"

static const struct timespec nap = {.tv_nsec = 100000000};

static KEEP void own_leaf(void)
{
    RAW_SYSCALL(SYS_nanosleep, &nap, 0, 0);
}

/* These two have frames of one size, so their leaf waits with the same pc and stack pointer. */
static KEEP void first_twin(void)
{
    own_leaf();
}

static KEEP void second_twin(void)
{
    own_leaf();
}

static KEEP void through_libc(void)
{
    syscall(SYS_nanosleep, &nap, 0);
}

static KEEP void through_pointer(void (*leaf)(void))
{
    leaf();
}

/* Leaves return addresses behind, where the next frame will not overwrite them. */
static KEEP void litter(int depth)
{
    if (depth)
        litter(depth - 1);
    TOUCH(0);
}

static KEEP void over_litter(void)
{
    char room[400];
    TOUCH(room);
    own_leaf();
}

int main(void)
{
    for (int round = 0; round < 3; round++) {
        first_twin();
        second_twin();
        through_libc();
        through_pointer(own_leaf);
        litter(40);
        over_litter();
    }
    return 0;
}

#include "burn.h"

#ifndef ENTRY
#define ENTRY by_gcc
#endif

/* Too large for one instruction to make. */
static KEEP void large(void (*next)(void))
{
    char room[9000];
    for (unsigned i = 0; i < sizeof room; i += 64)
        room[i] = 1;
    TOUCH(room);
    next();
}

/* Only the frame pointer leads out of this one. */
static KEEP void grown(void (*next)(void), long size)
{
    char fixed[80], room[size];
    TOUCH(fixed);
    TOUCH(room);
    BURN(50);
    large(next);
}

void ENTRY(void (*next)(void), long size)
{
    char room[120];
    TOUCH(room);
    grown(next, size);
    TOUCH(size);
}

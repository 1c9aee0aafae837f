#include "burn.h"

#ifndef ENTRY
#define ENTRY with_tables
#endif

/* It has no frame at all, and the frame pointer is still its caller's. */
static KEEP void bare_leaf(long rounds)
{
    while (rounds--)
        __asm__ volatile("");
}

/* It has a frame, but the return address is not in it. */
static KEEP void roomy_leaf(void)
{
    char room[200];
    TOUCH(room);
    BURN(100);
}

static KEEP void jumps_to_leaf(long rounds)
{
    bare_leaf(rounds + 1);
}

static KEEP void calls_bare(void)
{
    FOR_UNSTALLED_MS(100) bare_leaf(200000);
}

static KEEP void calls_jumper(void)
{
    FOR_UNSTALLED_MS(100) jumps_to_leaf(200000);
}

/* The link register now points into this function itself, which has not called itself. */
static KEEP void works_after_call(void)
{
    bare_leaf(1);
    BURN(100);
}

void ENTRY(void)
{
    calls_bare();
    calls_jumper();
    roomy_leaf();
    works_after_call();
    TOUCH(0);
}

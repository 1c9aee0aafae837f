#include "burn.h"

#ifndef ENTRY
#define ENTRY gcc_tables
#endif

#define SPIN(rounds)                                                                               \
    for (long left = (rounds); left > 0; left--)                                                   \
    __asm__ volatile("")

static KEEP long helper(long rounds)
{
    SPIN(rounds);
    __asm__("" : "+r"(rounds)); /* or the caller would keep it across the call */
    return rounds;
}

/* Only the middle part needs a frame, so the compiler makes it there, if that part is to run. */
static KEEP void lookup(long before, long within, long instead)
{
    SPIN(before);
    if (within) {
        SPIN(helper(within));
        return;
    }
    SPIN(instead);
}

static KEEP void early(void)
{
    FOR_UNSTALLED_MS(60) lookup(200000, 1, 0);
}

static KEEP void framed(void)
{
    FOR_UNSTALLED_MS(60) lookup(1, 100000, 0);
}

static KEEP void frameless(void)
{
    FOR_UNSTALLED_MS(60) lookup(1, 0, 200000);
}

void ENTRY(void)
{
    early();
    framed();
    frameless();
}

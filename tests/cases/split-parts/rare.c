/* LLVM moves a cold branch to a function of its own, and calls that. */
#include <stdio.h>

#include "burn.h"

static KEEP __attribute__((cold)) void complain(int code)
{
    BURN(120 * code);
}

void check(int failed)
{
    if (failed) {
        complain(failed);
        fflush(stdout);
        fflush(stderr);
        fflush(NULL);
    }
}

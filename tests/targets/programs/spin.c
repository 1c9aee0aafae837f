/* spin MS [STATUS]: says "ready", uses MS of CPU time in main;outer;leaf, and exits with STATUS. */
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"
#include "stopwatch.h"

static KEEP void leaf(long ms)
{
    BURN(ms);
}

INLINED void inlined(long ms)
{
    leaf(ms);
}

static KEEP void outer(long ms)
{
    inlined(ms);
}

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    const struct stopwatch began = stopwatch_start();
    outer(atol(argv[1]));
    stopwatch_stop(began, "leaf");
    return argc > 2 ? atoi(argv[2]) : 0;
}

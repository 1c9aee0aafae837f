/* phases FIRST SECOND: uses that many ms of CPU time in each of two functions, by two routes. */
#include <stdlib.h>

#include "burn.h"
#include "stopwatch.h"

static KEEP void changing(long ms)
{
    BURN(ms); /* the hot line */
}

static KEEP void steady(long ms)
{
    BURN(ms);
}

static KEEP void by_proxy(long ms)
{
    changing(ms);
}

int main(int argc, char **argv)
{
    MEASURE("changing", changing(atol(argv[argc - 2]) * 3 / 4));
    MEASURE("by_proxy", by_proxy(atol(argv[argc - 2]) / 4));
    MEASURE("steady", steady(atol(argv[argc - 1])));
    return 0;
}

/*
 * deep [private] FRAMES: works at the bottom of that many 128-byte frames, under two callers in
 * turn. With "private", it first forbids reading its memory.
 */
#include <stdlib.h>
#include <sys/prctl.h>

#include "burn.h"

static KEEP void leaf(void)
{
    BURN(50);
}

static KEEP void descend(int frames)
{
    char pad[104];
    TOUCH(pad);
    if (frames > 1)
        descend(frames - 1);
    else
        leaf();
}

static KEEP void first(int frames)
{
    descend(frames);
}

/* Its stacks are one frame deeper, so that a splice of the two would show. */
static KEEP void second(int frames)
{
    descend(frames + 1);
}

int main(int argc, char **argv)
{
    if (argc > 2)
        prctl(PR_SET_DUMPABLE, 0);
    for (int round = 0; round < 4; round++) {
        first(atoi(argv[argc - 1]));
        second(atoi(argv[argc - 1]));
    }
    return 0;
}

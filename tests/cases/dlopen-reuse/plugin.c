/* Built twice, with different names and frame sizes at the same offsets. */
#include "burn.h"

static KEEP void LEAF(long ms)
{
    BURN(ms);
}

KEEP void ENTRY(long ms)
{
    char pad[PAD];
    TOUCH(pad);
    LEAF(ms);
}

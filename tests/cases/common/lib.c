#include "burn.h"

const char lib_filler[6000] = {1};

static KEEP void lib_leaf(void)
{
    BURN(150);
}

KEEP void lib_entry(void (*callback)(void))
{
    char pad[120];
    TOUCH(pad);
    lib_leaf();
    callback();
}

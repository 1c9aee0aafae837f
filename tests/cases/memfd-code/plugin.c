#include "burn.h"

static KEEP void NAME(void)
{
    BURN(100);
}

void entry(void)
{
    char pad[PAD];
    TOUCH(pad);
    NAME();
}

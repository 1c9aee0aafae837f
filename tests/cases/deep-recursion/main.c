#include "burn.h"

static KEEP void leaf(void)
{
    BURN(300);
}

static KEEP void descend(int levels)
{
    char pad[48];
    TOUCH(pad);
    if (levels > 1)
        descend(levels - 1);
    else
        leaf();
}

int main(void)
{
    descend(300);
    return 0;
}

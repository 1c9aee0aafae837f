#include "burn.h"

INLINED void step(void)
{
    BURN(170);
}
static KEEP void leaf(void)
{
    step();
}

static KEEP void inner(int unusual)
{
    char pad[200];
    TOUCH(pad);
    if (__builtin_expect(unusual, 0)) {
        BURN(170);
    } else {
        leaf();
    }
}

static KEEP void outer(int unusual)
{
    inner(unusual);
}

int main(void)
{
    outer(0);
    outer(1);
    return 0;
}

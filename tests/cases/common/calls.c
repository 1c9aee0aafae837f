#include "burn.h"

static KEEP void leaf(void)
{
    BURN(300);
}

static KEEP void inner(void)
{
    char pad[200];
    TOUCH(pad);
    leaf();
}

KEEP void outer(void)
{
    char pad[72];
    TOUCH(pad);
    inner();
}

int main(void)
{
    outer();
    return 0;
}

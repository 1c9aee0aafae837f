#include "burn.h"

static KEEP void leaf(void)
{
    BURN(150);
}

static KEEP void inner(void)
{
    char pad[200];
    TOUCH(pad);
    leaf();
}

static KEEP __attribute__((constructor)) void set_up(void)
{
    inner();
}

int main(void)
{
    inner();
    return 0;
}

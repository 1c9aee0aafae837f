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

static KEEP void first_run(void)
{
    inner();
}
static KEEP void second_run(void)
{
    inner();
}

int main(int argc, char **argv)
{
    TOUCH(argv);
    if (argc > 1)
        second_run();
    else
        first_run();
    return 0;
}

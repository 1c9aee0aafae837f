#include "burn.h"
#include <unistd.h>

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

int main(int argc, char **argv)
{
    if (argc < 1 || unlink(argv[0]))
        return 1;
    outer();
    return 0;
}

#include "burn.h"

static KEEP void scan_tokens(void)
{
    BURN(150);
}

void parse(void)
{
    char pad[200];
    TOUCH(pad);
    scan_tokens();
}

#include "burn.h"

void lib_entry(void (*callback)(void));

/* Read-only data that moves the code away from a page boundary in the file. */
const char filler[10000] = {1};

static KEEP void callback(void)
{
    BURN(150);
}
static KEEP void outer(void)
{
    lib_entry(callback);
}

int main(void)
{
    TOUCH(filler);
    outer();
    return 0;
}

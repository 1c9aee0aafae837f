#include <stdlib.h>

#include "burn.h"

static KEEP void hidden(void)
{
    BURN(100);
}

KEEP void measure(void)
{
    FOR_CPU_MS(300)
    for (int i = 0; i < 100000; i++)
        TOUCH(abs(i));
}

int main(void)
{
    measure();
    hidden();
    TOUCH(0);
    return 0;
}

#include <stdlib.h>

#include "burn.h"

static KEEP void call_loop(void)
{
    FOR_CPU_MS(400)
    for (int i = 0; i < 1000; i++)
        TOUCH(labs(i));
}

int main(void)
{
    call_loop();
    return 0;
}

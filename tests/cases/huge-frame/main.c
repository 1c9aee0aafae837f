#include "burn.h"

static KEEP void leaf(void)
{
    BURN(150);
}

/* The buffer is filled so that all of its pages are resident. */
static KEEP void big_frame(void)
{
    char buffer[256 * 1024];
    __builtin_memset(buffer, 1, sizeof buffer);
    TOUCH(buffer);
    leaf();
}

static KEEP void first_caller(void)
{
    big_frame();
}
static KEEP void second_caller(void)
{
    big_frame();
}

int main(void)
{
    first_caller();
    second_caller();
    return 0;
}

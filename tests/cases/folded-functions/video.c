#include "burn.h"

INLINED void sum_pixels(void)
{
    BURN(170);
}

KEEP void brightness(void)
{
    sum_pixels();
}

#include "burn.h"

static KEEP void fill_pixels(void)
{
    BURN(150);
}

void render(void)
{
    char pad[40];
    TOUCH(pad);
    fill_pixels();
}

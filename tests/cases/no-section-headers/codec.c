#include "burn.h"

KEEP void codec_transform(void)
{
    BURN(170);
}

void codec_decode(void (*on_frame)(void))
{
    char pad[200];
    TOUCH(pad);
    codec_transform();
    on_frame();
}

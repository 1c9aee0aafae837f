#include "burn.h"

void codec_decode(void (*on_frame)(void));

static KEEP void show_frame(void)
{
    BURN(170);
}
static KEEP void play(void)
{
    codec_decode(show_frame);
}

int main(void)
{
    play();
    return 0;
}

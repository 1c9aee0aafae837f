#include "burn.h"

void blur_rows(long count);
void sharpen(long count);

static KEEP void soften_image(void)
{
    FOR_CPU_MS(170) blur_rows(300000);
}
static KEEP void crisp_image(void)
{
    FOR_CPU_MS(170) sharpen(300000);
}

int main(void)
{
    soften_image();
    crisp_image();
    return 0;
}

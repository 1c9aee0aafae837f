#include "burn.h"

INLINED void sum_samples(void)
{
    BURN(170);
}

KEEP void measure_loudness(void)
{
    sum_samples();
}

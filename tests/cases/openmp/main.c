#include "burn.h"

static KEEP void leaf(void)
{
    BURN(100);
}

static KEEP void relax(void)
{
#pragma omp parallel num_threads(2)
    leaf();
}

static KEEP void smooth(void)
{
#pragma omp parallel num_threads(2)
    leaf();
}

int main(void)
{
    relax();
    smooth();
    return 0;
}

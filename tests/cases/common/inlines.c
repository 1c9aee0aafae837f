#include "burn.h"

INLINED void inlined_leaf(void)
{
    BURN(300);
}
static KEEP void worker(void)
{
    inlined_leaf();
}
INLINED void inlined_caller(void)
{
    worker();
}
static KEEP void outer(void)
{
    inlined_caller();
}

int main(void)
{
    outer();
    return 0;
}

#include "burn.h"

void by_gcc(void (*next)(void), long size);
void by_clang(void (*next)(void), long size);

static KEEP void leaf(void)
{
    BURN(200);
}

/* These are unwound from the stack pointer, so the step into them must have got that right. */
static KEEP void then_clang(void)
{
    by_clang(leaf, 300);
}

static KEEP void then_gcc(void)
{
    by_gcc(leaf, 700);
}

int main(void)
{
    by_gcc(then_clang, 100);
    by_clang(then_gcc, 500);
    return 0;
}

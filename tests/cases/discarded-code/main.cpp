#include "burn.h"

#define TEN(x) x x x x x x x x x x

volatile long sink;

// A hot function has a section of its own, and stays.
INLINED void step() { BURN(300); }
__attribute__((hot)) KEEP void work() { step(); }

// Nothing calls these, so the linker drops their section. Their debug information stays.
INLINED void unused_table_fill() { TEN(TEN(TEN(sink = 1;))) }

void unused_reset() { sink = 0; }

void unused_export()
{
    sink = 2;
    unused_table_fill();
    sink = 3;
}

int main()
{
    work();
    return 0;
}

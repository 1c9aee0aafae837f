/* Built without debug information. The head is called from another file, so it has a frame. */
#include <stdio.h>

#include "burn.h"

volatile int noisy;

void load(int wanted)
{
    if (__builtin_expect(!wanted, 1))
        return;
    BURN(120);
    for (int i = 0; i < noisy; i++) {
        printf("a%d", i);
        printf("b%d", wanted);
        printf("c%d", i + wanted);
        printf("d%d", i - wanted);
    }
}

void load_twice(int first, int second)
{
    load(first);
    load(second);
}

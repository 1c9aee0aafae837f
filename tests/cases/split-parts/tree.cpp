#include <cstdio>

#include "burn.h"

extern "C" void load(int wanted);
extern "C" void check(int failed);

volatile int levels = 3, yes = 1;

namespace tree {
KEEP void leaf() { BURN(120); }

// True recursion, by way of the head and the part each time.
void descend(int depth)
{
    if (__builtin_expect(depth == 0, 1))
        return;
    if (depth == 1)
        leaf();
    descend(depth - 1);
    for (int i = 0; i < levels - 3; i++) {
        printf("a%d", i);
        printf("b%d", depth);
        printf("c%d", i + depth);
        printf("d%d", i - depth);
        printf("e%d", i * depth);
        printf("f%d", i / depth);
    }
}
}

int main()
{
    tree::descend(levels);
    load(yes);
    check(yes);
    return 0;
}

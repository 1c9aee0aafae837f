#include "burn.h"
#include <stdlib.h>
#include <sys/mman.h>

enum {
    GUARD = LARGEST_PAGE,
    SIZE = 1 << 20
};

void call_on_stack(void (*function)(void), void *top);

static KEEP void leaf(void)
{
    BURN(300);
}
static KEEP void descend(void)
{
    leaf();
}

static KEEP void with_more_stack(void (*function)(void))
{
    char *area = mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED || mprotect(area, GUARD, PROT_NONE))
        exit(1);
    call_on_stack(function, area + SIZE);
    munmap(area, SIZE);
}

static KEEP void check_types(void)
{
    with_more_stack(descend);
}
static KEEP void emit_code(void)
{
    with_more_stack(descend);
}

int main(void)
{
    check_types();
    emit_code();
    return 0;
}

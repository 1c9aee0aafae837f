#include "burn.h"
#include <stdlib.h>

static KEEP void leaf(void)
{
    BURN(150);
}
static KEEP void own_code(void)
{
    leaf();
}

static KEEP int compare(const void *a, const void *b)
{
    static int calls;
    if (calls++ == 0)
        leaf();
    return *(const int *)a - *(const int *)b;
}

static KEEP void sort_numbers(void)
{
    int numbers[] = {4, 1, 3, 2};
    qsort(numbers, 4, sizeof numbers[0], compare);
}

int main(void)
{
    own_code();
    sort_numbers();
    return 0;
}

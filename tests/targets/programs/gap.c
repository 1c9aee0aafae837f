/* gap: unmaps a page of its variable PADDING, like the gap that the kernel may leave above the
 * frames. It works for a while, and fails if that page has been read meanwhile. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

int main(void)
{
    const size_t size = (size_t)getpagesize();
    char *padding = getenv("PADDING");
    char *page = padding + size - (uintptr_t)padding % size;
    unsigned char is_there;
    if (madvise(page, size, MADV_DONTNEED))
        return 2;
    BURN(100);
    return mincore(page, size, &is_there) || is_there & 1;
}

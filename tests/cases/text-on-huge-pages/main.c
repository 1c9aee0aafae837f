#define _GNU_SOURCE
#include "burn.h"
#include <string.h>
#include <sys/mman.h>

#define HOT KEEP __attribute__((section("hot_text")))
#define QUOTED(text) #text
#define ALIGN_TO(size) ".balign " QUOTED(size) "\n"
#define NEXT_PAGE ALIGN_TO(LARGEST_PAGE)

/* The hot code lies between two page boundaries, so that it can be replaced alone. */
__asm__(".pushsection hot_text, \"ax\", @progbits\n" NEXT_PAGE ".subsection 1\n" NEXT_PAGE
        ".subsection 0\n.popsection");
extern char __start_hot_text[], __stop_hot_text[];

static HOT void leaf(void)
{
    BURN(150);
}

static HOT void inner(void)
{
    char pad[200];
    TOUCH(pad);
    leaf();
}

static HOT void outer(void)
{
    char pad[72];
    TOUCH(pad);
    inner();
}

/* The same bytes end up at the same addresses, in memory that may be backed by huge pages. */
static int move_to_anonymous_memory(char *start, size_t size)
{
    char *copy = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return -1;
    memcpy(copy, start, size);
    if (mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
        start)
        return -1;
    madvise(start, size, MADV_HUGEPAGE);
    memcpy(start, copy, size);
    __builtin___clear_cache(start, start + size);
    munmap(copy, size);
    return mprotect(start, size, PROT_READ | PROT_EXEC);
}

static KEEP void before_move(void)
{
    outer();
}
static KEEP void after_move(void)
{
    outer();
}

int main(void)
{
    before_move();
    if (move_to_anonymous_memory(__start_hot_text, __stop_hot_text - __start_hot_text))
        return 1;
    after_move();
    return 0;
}

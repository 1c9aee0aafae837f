/* To preload: sprof runs out of memory once a file named "starve" appears, and removes that. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): those are reserved */
void *reallocarray(void *block, size_t count, size_t size)
{
    const int saved = errno;
    const int starves =
        strcmp(program_invocation_short_name, "sprof") == 0 && unlink("starve") == 0;
    errno = starves ? ENOMEM : saved;
    return starves ? NULL : realloc(block, count * size);
}

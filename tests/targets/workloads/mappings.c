/*
 * mappings anonymous|file|scattered COUNT: makes so many executable mappings, as a JIT does, and
 * runs each for 20 us. They are of fresh memory or of the program's file, from the top down; or of
 * fresh memory in no order.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ROUNDS 12000
#define STRIDE 7919 /* a prime, so that each place has its turn */

/* It refers to nothing outside itself, so a copy will run anywhere. */
__attribute__((aligned(256), noinline)) static void work(void)
{
    for (volatile int i = 0; i < ROUNDS; i++)
        continue;
}

int main(int argc, char **argv)
{
    extern const char __executable_start[];
    const long count = argc == 3 ? atol(argv[2]) : 0, page = sysconf(_SC_PAGESIZE);
    const long offset = (const char *)work - __executable_start;
    const int fd = count && strcmp(argv[1], "file") == 0 ? open(argv[0], O_RDONLY) : -1;
    const int is_scattered = count && strcmp(argv[1], "scattered") == 0;
    /* Gaps keep the kernel from joining them. */
    char *room = mmap(NULL, 2 * count * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(room, 2 * count * page);
    for (long i = 0; i < count; i++) {
        char *at = room + 2 * page * (is_scattered ? i * STRIDE % count : count - 1 - i);
        if (mmap(at, page, PROT_READ | PROT_EXEC | (fd < 0 ? PROT_WRITE : 0),
                 MAP_PRIVATE | MAP_FIXED | (fd < 0 ? MAP_ANONYMOUS : 0), fd,
                 fd < 0 ? 0 : offset - offset % page) != at)
            return 1;
        at += offset % page;
        if (fd < 0) {
            memcpy(at, (const void *)work, 256);
            __builtin___clear_cache(at, at + 256);
        }
        ((void (*)(void))at)();
    }
    return 0;
}

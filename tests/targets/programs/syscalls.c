/* Spends 300 ms of CPU time in the kernel under read_zeros, and takes 4,096 page faults in
 * touch_pages. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"
#include "stopwatch.h"

static KEEP int read_zeros(void)
{
    static char buffer[1 << 16];
    const int fd = open("/dev/zero", O_RDONLY);
    FOR_CPU_MS(300)
    {
        for (int i = 0; i < 50; i++)
            if (read(fd, buffer, sizeof buffer) < 0)
                return 1;
    }
    return 0;
}

static KEEP int touch_pages(void)
{
    const size_t page = getpagesize(), size = 4096 * page;
    volatile char *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return 1;
    madvise((char *)pages, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page) {
        pages[at] = 1;
        for (volatile int i = 0; i < 5000; i++)
            continue;
    }
    return 0;
}

int main(void)
{
    int failed;
    MEASURE("main", failed = read_zeros() || touch_pages());
    return failed;
}

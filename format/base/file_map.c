#include "format/base/file_map.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static uintptr_t page_size;

static void fill_with_zeros(int number, siginfo_t *info, void *context __attribute__((unused)))
{
    const int saved = errno;
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
    if (info->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page) {
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = saved;
}

static void catch_missing_pages(void)
{
    page_size = (uintptr_t)getpagesize();
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = fill_with_zeros, .sa_flags = SA_SIGINFO},
              NULL);
}

const uint8_t *file_map(int fd, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_missing_pages);
    const uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

void file_unmap(const uint8_t *bytes, size_t size)
{
    if (bytes)
        munmap((uint8_t *)bytes, size);
}

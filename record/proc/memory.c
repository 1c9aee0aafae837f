#include "record/proc/memory.h"

#include <errno.h>
#include <unistd.h>

#include "format/base/file.h"
#include "record/proc/procfs.h"

size_t memory_read_pieces(uint32_t tid, const struct iovec *local, const struct iovec *remote,
                          size_t count)
{
    const ssize_t got = process_vm_readv((pid_t)tid, local, count, remote, count, 0);
    if (got >= 0 || (errno != EPERM && errno != ENOSYS))
        return got < 0 ? 0 : (size_t)got;
    /* Some sandboxes filter only the call. */
    AUTO_CLOSE int fd = procfs_open(tid, "mem");
    size_t total = 0;
    for (size_t i = 0; i < count && fd >= 0; i++) {
        const ssize_t piece =
            pread(fd, local[i].iov_base, local[i].iov_len, (off_t)(uintptr_t)remote[i].iov_base);
        total += piece < 0 ? 0 : (size_t)piece;
        if (piece != (ssize_t)local[i].iov_len)
            break;
    }
    return total;
}

size_t memory_read(uint32_t tid, uint64_t address, void *target, size_t size)
{
    return memory_read_pieces(tid, &(struct iovec){target, size},
                              &(struct iovec){(void *)(uintptr_t)address, size}, 1);
}

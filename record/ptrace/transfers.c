#include "record/ptrace/transfers.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "format/base/clock.h"
#include "record/proc/memory.h"
#include "record/proc/procfs.h"

/* It is four times as long after each cut, up to the last that counts. */
#define FIRST_SPARED_TIME (10 * MILLISECOND)
#define MAX_CUTS_COUNTED 5U

/* Of /dev/zero and /dev/urandom, which fill a buffer of any size unless a signal comes. */
#define MEMORY_DEVICES 1

static uint64_t vector_length(uint32_t tid, uint64_t address, uint64_t count)
{
    struct iovec pieces[IOV_MAX];
    const size_t size = memory_read(tid, address, pieces, MIN(count, IOV_MAX) * sizeof *pieces);
    uint64_t length = 0;
    for (size_t i = 0; i < size / sizeof *pieces; i++)
        length += pieces[i].iov_len;
    return length;
}

static uint64_t message_length(uint32_t tid, uint64_t address)
{
    struct msghdr message;
    if (memory_read(tid, address, &message, sizeof message) != sizeof message)
        return 0;
    return vector_length(tid, (uintptr_t)message.msg_iov, message.msg_iovlen);
}

static bool waits_for_all(uint64_t flags)
{
    return (flags & (MSG_WAITALL | MSG_DONTWAIT)) == MSG_WAITALL;
}

/* How many bytes the call goes on for if nothing interrupts it. 0 if it may return with fewer. */
static uint64_t promised_length(uint32_t tid, int64_t syscall, const uint64_t arguments[6])
{
    switch (syscall) {
    case SYS_read:
    case SYS_write:
        return arguments[2];
    case SYS_writev:
        return vector_length(tid, arguments[1], arguments[2]);
    case SYS_sendto:
        return arguments[3] & MSG_DONTWAIT ? 0 : arguments[2];
    case SYS_sendmsg:
        return arguments[2] & MSG_DONTWAIT ? 0 : message_length(tid, arguments[1]);
    case SYS_recvfrom:
        return waits_for_all(arguments[3]) ? arguments[2] : 0;
    case SYS_recvmsg:
        return waits_for_all(arguments[2]) ? message_length(tid, arguments[1]) : 0;
    case SYS_getrandom:
        return arguments[1];
    default:
        return 0;
    }
}

/* No signal cuts a call on a plain file, and a descriptor that never blocks promises nothing. */
static bool can_be_cut(uint32_t tid, int64_t syscall, uint32_t fd)
{
    struct stat file;
    if (syscall == SYS_getrandom)
        return true;
    if (!procfs_stat_descriptor(tid, fd, &file) || S_ISREG(file.st_mode) || S_ISBLK(file.st_mode))
        return false;
    if (syscall == SYS_read)
        return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES;
    return !(procfs_descriptor_flags(tid, fd) & O_NONBLOCK);
}

static void spare(struct transfer_guard *guard, uint64_t cpu_time)
{
    guard->spared_until = cpu_time + (FIRST_SPARED_TIME << 2 * guard->cuts);
}

/* A pipe takes up to PIPE_BUF bytes whole or not at all, and a socket nearly always does. */
void transfer_guard_see_wait(struct transfer_guard *guard, uint32_t tid, int64_t syscall,
                             const uint64_t arguments[6], uint64_t cpu_time)
{
    if (syscall != SYS_read && promised_length(tid, syscall, arguments) > PIPE_BUF &&
        can_be_cut(tid, syscall, (uint32_t)arguments[0]))
        spare(guard, cpu_time);
}

bool transfer_guard_see_stop(struct transfer_guard *guard, uint32_t tid,
                             const struct stopped_thread *stopped, uint64_t cpu_time)
{
    const int64_t syscall = stopped->syscall;
    if (stopped->is_32_bit || stopped->syscall_result <= 0 ||
        (uint64_t)stopped->syscall_result >= promised_length(tid, syscall, stopped->arguments) ||
        !can_be_cut(tid, syscall, (uint32_t)host_first_argument(tid, stopped)))
        return false;
    guard->cuts = MIN(guard->cuts + 1, MAX_CUTS_COUNTED);
    spare(guard, cpu_time);
    return true;
}

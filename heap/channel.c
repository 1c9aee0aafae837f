#include "heap/channel.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

/* After so long without an answer, no thread waits again until the recorder has moved. */
#define PATIENCE_NS 250000000
#define LEAST_PAGE_SIZE 4096

static uint64_t main_stack_top;
static uint64_t stalled_tail; /* one more than where the ring's tail was then */

/* The part of its own stack that the recorder has found to be readable. */
static PER_THREAD struct {
    uint64_t low, top;
} known_stack;

static bool hand_over(const char *setting, int memory)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, setting, HEAP_NAME_SIZE);
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof memory)];
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof memory),
                            .cmsg_level = SOL_SOCKET,
                            .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &memory, sizeof memory);
    struct iovec token = {(char *)setting + HEAP_NAME_SIZE, HEAP_TOKEN_SIZE};
    const struct msghdr message = {.msg_iov = &token,
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = sizeof control};
    const long fd = SYSTEM_CALL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return false;
    const long size = offsetof(struct sockaddr_un, sun_path) + 1 + HEAP_NAME_SIZE;
    const bool was_sent = SYSTEM_CALL(connect, fd, (long)&address, size) == 0 &&
                          SYSTEM_CALL(sendmsg, fd, (long)&message, MSG_NOSIGNAL) > 0;
    SYSTEM_CALL(close, fd);
    return was_sent;
}

/* Going past a limit on the size of files would raise a signal. */
static bool may_make_file(void)
{
    enum {
        FILE_SIZE_LIMIT = 1
    };
    uint64_t limits[2] = {0};
    SYSTEM_CALL(prlimit64, 0, FILE_SIZE_LIMIT, 0, (long)limits);
    return limits[0] >= sizeof(struct heap_channel);
}

struct heap_channel *channel_open(const char *setting)
{
    const long size = sizeof(struct heap_channel);
    const long fd = may_make_file() ? SYSTEM_CALL(memfd_create, (long)"sprof-heap",
                                                  MFD_CLOEXEC | MFD_ALLOW_SEALING)
                                    : -1;
    if (fd < 0)
        return NULL;
    long address = -1;
    if (SYSTEM_CALL(ftruncate, fd, size) == 0 &&
        SYSTEM_CALL(fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0)
        address = SYSTEM_CALL(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    struct heap_channel *channel = address < 0 ? NULL : (struct heap_channel *)address;
    if (channel) {
        channel->protocol = HEAP_PROTOCOL;
        channel->pid = (uint32_t)SYSTEM_CALL(getpid, 0);
        channel->opened_at = time_now();
        channel->key = channel->opened_at * 0x9e3779b97f4a7c15U | UINT64_C(1) << 63;
    }
    if (channel && !hand_over(setting, (int)fd)) {
        SYSTEM_CALL(munmap, address, size);
        channel = NULL;
    }
    SYSTEM_CALL(close, fd);
    main_stack_top = getauxval(AT_RANDOM) & -UINT64_C(8);
    stalled_tail = 0;
    return channel;
}

static void ring_doorbell(struct heap_channel *channel)
{
    INCREASE(channel->doorbell, 1);
    if (REPLACE(channel->is_asleep, true, false))
        SYSTEM_CALL(futex, (long)&channel->doorbell, FUTEX_WAKE, 1);
}

static uint64_t bytes_in_ring(const struct heap_channel *channel)
{
    const uint64_t tail = LOAD(channel->ring_tail);
    return LOAD(channel->ring_head) - tail;
}

static bool reserve(struct heap_channel *channel, uint32_t length, uint64_t *position)
{
    do {
        const uint64_t tail = LOAD(channel->ring_tail);
        *position = LOAD(channel->ring_head);
        if (*position + length - tail > HEAP_RING_BYTES)
            return false;
    } while (!REPLACE(channel->ring_head, *position, *position + length));
    return true;
}

/* It must not be memcpy, which a sanitizer's runtime would check against the frames on the stack.
 */
static uint64_t put_words(struct heap_channel *channel, uint64_t position, const void *source,
                          size_t size)
{
    typedef uint64_t __attribute__((may_alias)) any_word;
    const volatile any_word *words = source;
    for (size_t i = 0; i < size / 8; i++, position += 8)
        channel->ring[position % HEAP_RING_BYTES / 8] = words[i];
    return position;
}

/* 0 unless all from there to the top is known to be one stack, and small enough. */
static uint64_t size_to_copy(uint64_t sp)
{
    if (main_stack_top - sp <= HEAP_MAX_COPY)
        return main_stack_top - sp;
    return sp >= known_stack.low && known_stack.top - sp <= HEAP_MAX_COPY ? known_stack.top - sp
                                                                          : 0;
}

static uint16_t take_seat(struct heap_channel *channel, uint32_t tid)
{
    if (LOAD(stalled_tail) == LOAD(channel->ring_tail) + 1)
        return 0;
    for (uint32_t i = tid; i - tid < HEAP_SEATS; i++)
        if (REPLACE(channel->seats[i % HEAP_SEATS].state, SEAT_FREE, SEAT_WAITING))
            return i % HEAP_SEATS + 1;
    return 0;
}

static void wait_on_seat(struct heap_channel *channel, struct heap_seat *seat, uint64_t sp)
{
    const uint64_t end = time_now() + PATIENCE_NS;
    const struct timespec deadline = {(time_t)(end / 1000000000), (long)(end % 1000000000)};
    while (LOAD(seat->state) == SEAT_WAITING && !LOAD(channel->is_closed) && time_now() < end)
        SYSTEM_CALL(futex, (long)&seat->state, FUTEX_WAIT_BITSET, SEAT_WAITING, (long)&deadline, 0,
                    FUTEX_BITSET_MATCH_ANY);
    if (REPLACE(seat->state, SEAT_WAITING, SEAT_ABANDONED)) {
        STORE(stalled_tail, LOAD(channel->ring_tail) + 1);
        return;
    }
    if (seat->stack_top > sp && (seat->stack_top != known_stack.top || sp < known_stack.low)) {
        known_stack.low = sp & -(uint64_t)LEAST_PAGE_SIZE;
        known_stack.top = seat->stack_top;
    }
    STORE(seat->state, SEAT_FREE);
}

__attribute__((noinline)) bool channel_send(struct heap_channel *channel, struct heap_record record,
                                            bool must_wait)
{
    struct heap_registers registers = {{0}};
    capture_registers(&registers);
    const uint64_t sp = registers.by_dwarf_number[STACK_POINTER];
    const uint64_t backlog = bytes_in_ring(channel);
    const uint64_t copied = must_wait || backlog > HEAP_RING_BYTES / 2 ? 0 : size_to_copy(sp);
    record.seat = copied ? 0 : take_seat(channel, record.tid);
    record.length =
        (uint32_t)(sizeof record + (copied || record.seat ? sizeof registers : 0) + copied);
    struct heap_seat *seat = record.seat ? &channel->seats[record.seat - 1] : NULL;
    uint64_t start;
    if (!reserve(channel, record.length, &start)) {
        if (seat)
            STORE(seat->state, SEAT_FREE);
        return false;
    }
    record.time = time_now();
    uint64_t at = put_words(channel, start + 8, &record.time, sizeof record - 8);
    if (copied || seat)
        at = put_words(channel, at, &registers, sizeof registers);
    put_words(channel, at, (const void *)sp, copied);
    STORE(channel->ring[start % HEAP_RING_BYTES / 8], start ^ channel->key);
    if (seat || backlog > HEAP_RING_BYTES / 4)
        ring_doorbell(channel);
    if (seat)
        wait_on_seat(channel, seat, sp);
    return true;
}

void channel_send_free(struct heap_channel *channel, uint32_t block)
{
    struct heap_free *entry =
        &channel->frees[(INCREASE(channel->frees_head, 1) - 1) % HEAP_MAX_BLOCKS];
    entry->time = time_now();
    STORE(entry->block, block);
}

#include "client/regions.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "client/protocol.h"
#include "client/sprof.h"

#define SECOND UINT64_C(1000000000)
#define SEARCH_INTERVAL (SECOND / 4)
#define INTERVAL_AFTER_SILENCE (60 * SECOND)
#define PATIENCE_MS 1000
#define MAX_ANCESTORS 32

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

enum outcome {
    NOT_THERE,
    SILENT,
    JOINED,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* All are atomic. Other threads may be writing in the ring, so a new one is mapped over it. */
static struct region_ring *ring;
static int64_t clock_offset;
static uint64_t next_search;

static uint64_t time_by(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static uint32_t parent_of(uint32_t pid)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%u/stat", pid);
    const int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    const char *name_end = strrchr(text, ')');
    return name_end && strlen(name_end) > 4 ? (uint32_t)strtoul(name_end + 4, NULL, 10) : 0;
}

/* An unsealed file could shrink, and a write to it would then kill the program. */
static bool map_ring(int fd, int64_t offset)
{
    struct stat status;
    const int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) ||
        status.st_size != sizeof *ring)
        return false;
    struct region_ring *mapped =
        mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED)
        return false;
    STORE(clock_offset, offset);
    if (!ring)
        STORE(ring, mapped);
    else if (mremap(mapped, sizeof *ring, sizeof *ring, MREMAP_MAYMOVE | MREMAP_FIXED, ring) ==
             MAP_FAILED)
        munmap(mapped, sizeof *ring);
    return true;
}

static enum outcome receive_ring(int channel)
{
    int ready;
    const uint64_t deadline = time_by(CLOCK_MONOTONIC) + PATIENCE_MS * SECOND / 1000;
    do
        ready = poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, PATIENCE_MS);
    while (ready < 0 && errno == EINTR && time_by(CLOCK_MONOTONIC) < deadline);
    if (ready <= 0)
        return SILENT;
    int64_t offset;
    int fd;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)];
    struct msghdr message = {.msg_iov = &(struct iovec){&offset, sizeof offset},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_LEN(sizeof fd)};
    const ssize_t size = recvmsg(channel, &message, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *header = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (!header || header->cmsg_type != SCM_RIGHTS || header->cmsg_len != CMSG_LEN(sizeof fd))
        return NOT_THERE;
    memcpy(&fd, CMSG_DATA(header), sizeof fd);
    const bool is_mapped = size == sizeof offset && map_ring(fd, offset);
    close(fd);
    return is_mapped ? JOINED : NOT_THERE;
}

/* Anyone may take such a name, and another user must not make the program wait. */
static enum outcome ask(uint32_t pid)
{
    const int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (channel < 0)
        return NOT_THERE;
    struct sockaddr_un address;
    const socklen_t address_size = region_address(pid, &address);
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    const bool is_recorder = !connect(channel, (const struct sockaddr *)&address, address_size) &&
                             !getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) &&
                             (peer.uid == 0 || peer.uid == geteuid());
    const enum outcome outcome = is_recorder ? receive_ring(channel) : NOT_THERE;
    close(channel);
    return outcome;
}

/* Others wait for the one that searches, or their first marks would be missed. */
static void search(void)
{
    const int saved_errno = errno;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    if (time_by(CLOCK_MONOTONIC_COARSE) >= LOAD(next_search)) {
        enum outcome outcome = NOT_THERE;
        uint32_t pid = (uint32_t)getpid();
        for (int i = 0; i < MAX_ANCESTORS && pid && (outcome = ask(pid)) == NOT_THERE; i++)
            pid = parent_of(pid);
        STORE(next_search, time_by(CLOCK_MONOTONIC_COARSE) +
                               (outcome == SILENT ? INTERVAL_AFTER_SILENCE : SEARCH_INTERVAL));
    }
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

/* A recorder that has stalled may yet come back, so it gets marks until another is found. */
static struct region_ring *ring_in_use(void)
{
    const uint64_t now = time_by(CLOCK_MONOTONIC_COARSE), due = LOAD(next_search);
    struct region_ring *found = LOAD(ring);
    if (!due ||
        (now >= due && (!found || now - (uint64_t)LOAD(clock_offset) > LOAD(found->alive_until)))) {
        search();
        found = LOAD(ring);
    }
    return found && LOAD(found->alive_until) ? found : NULL;
}

static void mark(bool pauses)
{
    struct region_ring *found = ring_in_use();
    if (!found)
        return;
    uint64_t position = LOAD(found->head);
    bool has_room;
    do
        has_room = (int64_t)(position - LOAD(found->tail)) < (int64_t)REGION_MARKS;
    while (has_room && !__atomic_compare_exchange_n(&found->head, &position, position + 1, true,
                                                    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
    uint64_t *slot = has_room ? &found->marks[position % REGION_MARKS] : &found->lost_mark;
    STORE(*slot, 0); /* any page fault comes before the time is taken */
    STORE(*slot, (time_by(CLOCK_MONOTONIC) - (uint64_t)LOAD(clock_offset)) << 1 | pauses);
}

void sprof_pause(void)
{
    mark(true);
}

void sprof_resume(void)
{
    mark(false);
}

void regions_look_again(void)
{
    STORE(next_search, 0);
}

static void in_child(void)
{
    pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, in_child);
}

#include "record/target/ports/region_port.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/proc/procfs.h"
#include "record/proc/time_namespace.h"

#define LIFE_SIGN (3 * SECOND)
/* A thread may be killed between taking a slot and filling it. */
#define PATIENCE SECOND

void region_port_listen(struct region_port *port, uint32_t pid)
{
    if (port->count == MAX_REGION_LISTENERS)
        return;
    struct sockaddr_un address;
    const socklen_t size = region_address(pid, &address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, size) || listen(fd, SOMAXCONN)) {
        fd_close(&fd);
        return;
    }
    port->pids[port->count] = pid;
    port->listeners[port->count++] = fd;
}

void region_port_close(struct region_port *port)
{
    for (size_t i = 0; i < port->count; i++)
        close(port->listeners[i]);
    if (port->ring) {
        __atomic_store_n(&port->ring->alive_until, 0, __ATOMIC_RELEASE);
        munmap(port->ring, sizeof *port->ring);
        close(port->ring_fd);
    }
    *port = (struct region_port){0};
}

static bool has_ring(struct region_port *port)
{
    if (port->ring)
        return true;
    int fd = memfd_create("sprof-regions", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    struct region_ring *ring =
        fd < 0 || ftruncate(fd, sizeof *ring) ||
                fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)
            ? MAP_FAILED
            : mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    if (ring == MAP_FAILED) {
        fd_close(&fd);
        return false;
    }
    ring->alive_until = clock_now() + LIFE_SIGN;
    port->ring = ring;
    port->ring_fd = fd;
    return true;
}

int region_port_accept(struct region_port *port, size_t listener)
{
    int connection = accept4(port->listeners[listener], NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (connection >= 0 &&
        !(procfs_descends_from(socket_peer(connection), port->pids[listener]) && has_ring(port)))
        fd_close(&connection);
    return connection;
}

void region_port_answer(struct region_port *port, int connection)
{
    int64_t offset = time_namespace_offset(socket_peer(connection)) - time_namespace_own_offset();
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof port->ring_fd)] = {0};
    const struct msghdr message = {.msg_iov = &(struct iovec){&offset, sizeof offset},
                                   .msg_iovlen = 1,
                                   .msg_control = control,
                                   .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof port->ring_fd),
                               .cmsg_level = SOL_SOCKET,
                               .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &port->ring_fd, sizeof port->ring_fd);
    sendmsg(connection, &message, MSG_NOSIGNAL);
    close(connection);
}

static bool must_skip(struct region_port *port, uint64_t now)
{
    const bool is_stuck =
        __atomic_load_n(&port->ring->head, __ATOMIC_ACQUIRE) - port->tail - 1 < REGION_MARKS;
    port->stuck_since = !is_stuck ? 0 : port->stuck_since ? port->stuck_since : now;
    return is_stuck && now - port->stuck_since > PATIENCE;
}

bool region_port_next(struct region_port *port, uint64_t now, struct region_mark *mark)
{
    struct region_ring *ring = port->ring;
    if (!ring)
        return false;
    uint64_t word =
        __atomic_exchange_n(&ring->marks[port->tail % REGION_MARKS], 0, __ATOMIC_ACQ_REL);
    const bool is_at_end = !word;
    if (word || must_skip(port, now)) {
        __atomic_store_n(&ring->tail, ++port->tail, __ATOMIC_RELEASE);
        port->stuck_since = 0;
    }
    if (is_at_end) {
        __atomic_store_n(&ring->alive_until, now + LIFE_SIGN, __ATOMIC_RELEASE);
        word = __atomic_exchange_n(&ring->lost_mark, 0, __ATOMIC_ACQ_REL);
    }
    *mark = (struct region_mark){word >> 1, word & 1, is_at_end};
    return word;
}

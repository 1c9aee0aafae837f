/* What libsprof and a recorder share. Neither trusts the other to be there, or to make sense. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

/*
 * Pausing and resuming. A recorder listens under the ID of each process that it was given. To one
 * of those, or a descendant, it sends a sealed memfd with this ring, and with it the offset of that
 * process's clock from its own. It then samples all the time, and keeps what the marks let through.
 */
#define REGION_MARKS (UINT64_C(1) << 17)

struct region_ring {
    uint64_t alive_until; /* by the recorder's clock; 0 once it has ended */
    uint64_t tail;
    _Alignas(64) uint64_t head;
    uint64_t lost_mark; /* the last that found no room; the recorder zeroes it */
    /* Twice a time, plus 1 for a pause. The recorder zeroes those that it has read. */
    _Alignas(64) uint64_t marks[REGION_MARKS];
};

/* Returns the address's size. */
static inline socklen_t region_address(uint32_t pid, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    const int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "sprof-regions-1/%u", pid);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

/*
 * Starting and stopping. With this first argument, sprof leaves its parent, sends its new ID over
 * the socket at that descriptor, and waits for a byte. What it says goes there too: a NUL and a
 * byte among that is a signal. It reads commands there, as from --control.
 */
#define CALLER_OPTION "--for-caller"
#define CALLER_FD 3

enum caller_signal {
    CALLER_SAMPLING = 'S',
    CALLER_SUCCEEDED = 'Y',
    CALLER_FAILED = 'N',
    CALLER_MISTAKEN = 'U',
};

/* A perf_event ring buffer for one CPU, which any number of events write to. */
#pragma once

#include <linux/perf_event.h>

#include "format/base/buf.h"
#include "format/base/cursor.h"

struct ring {
    int fd;
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size;
    struct buf unwrapped;
};

/* Returns 0 or an errno value; EPERM means the locked-memory limit. Close the ring either way. */
int ring_open(struct ring *ring, unsigned cpu, size_t size, bool wake_at_once);
void ring_close(struct ring *ring);

/* Positions of the first unread record and of the end. Any thread may ask. */
uint64_t ring_tail(const struct ring *ring);
uint64_t ring_head(const struct ring *ring);

/* The record at `*position`, which moves past it. It is valid until the next call or a release. */
struct cursor ring_next(struct ring *ring, uint64_t *position);

/* Lets the kernel reuse everything before `position`. */
void ring_release(struct ring *ring, uint64_t position);

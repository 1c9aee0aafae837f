/* A perf_event ring buffer for one CPU, which any number of events write to. */
#pragma once

#include <linux/perf_event.h>

#include "format/base/buf.h"
#include "format/perf/ring_record.h"

struct ring {
    int fd;
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size;
    struct buf unwrapped;
    int64_t clock_offset; /* from the kernel's clock to ours; for its opener to set */
};

/* Returns 0 or an errno value; EPERM means the locked-memory limit. Close the ring either way. */
int ring_open(struct ring *ring, unsigned cpu, size_t size, bool wake_at_once);
void ring_close(struct ring *ring);

/* Positions of the first unread record and of the end. Any thread may ask. */
uint64_t ring_tail(const struct ring *ring);
uint64_t ring_head(const struct ring *ring);

/*
 * Reads the record at `*position`, which moves past it. It is valid until the next call or a
 * release. False if it is malformed.
 */
bool ring_read(struct ring *ring, const struct perf_layout *layout, uint64_t *position,
               struct ring_record *record);

/* Its two halves, for a ring whose records differ in layout. */
struct cursor ring_next(struct ring *ring, uint64_t *position);
bool ring_parse(const struct ring *ring, const struct perf_layout *layout, struct cursor bytes,
                struct ring_record *record);

/* Lets the kernel reuse everything before `position`. */
void ring_release(struct ring *ring, uint64_t position);

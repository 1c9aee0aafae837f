#include "record/perf/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/base/file.h"
#include "record/perf/attributes.h"
#include "record/proc/time_namespace.h"

int ring_open(struct ring *ring, unsigned cpu, size_t size, bool wake_at_once)
{
    /* An idle event of our own holds the ring: a target's would hang up when its thread exits. */
    struct perf_event_attr owner = perf_dummy_attributes();
    owner.disabled = true;
    owner.watermark = true;
    owner.wakeup_watermark = wake_at_once ? 1 : (uint32_t)size / 3;
    *ring = (struct ring){.fd = perf_open(&owner, 0, (int)cpu), .size = size};
    if (ring->fd < 0)
        return errno;
    const size_t page = (size_t)getpagesize();
    uint8_t *mapped = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (mapped == MAP_FAILED)
        return errno;
    ring->control = (struct perf_event_mmap_page *)mapped;
    ring->data = mapped + page;
    return 0;
}

void ring_close(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    if (ring->size)
        fd_close(&ring->fd);
    buf_deinit(&ring->unwrapped);
    *ring = (struct ring){0};
}

uint64_t ring_tail(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
}

uint64_t ring_head(const struct ring *ring)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

struct cursor ring_next(struct ring *ring, uint64_t *position)
{
    const size_t offset = *position & (ring->size - 1);
    const struct perf_event_header *header =
        (const struct perf_event_header *)(ring->data + offset);
    const size_t size = CLAMP((size_t)header->size, sizeof *header, ring->size);
    *position += size;
    const size_t before_wrap = ring->size - offset;
    if (size <= before_wrap)
        return cursor_over(header, size);
    ring->unwrapped.size = 0;
    buf_add(&ring->unwrapped, header, before_wrap);
    buf_add(&ring->unwrapped, ring->data, size - before_wrap);
    return cursor_over(ring->unwrapped.bytes, size);
}

bool ring_parse(const struct ring *ring, const struct perf_layout *layout, struct cursor bytes,
                struct ring_record *record)
{
    const bool is_sound = ring_record_parse(layout, bytes, record);
    record->event.time = time_shifted(record->event.time, ring->clock_offset);
    return is_sound;
}

bool ring_read(struct ring *ring, const struct perf_layout *layout, uint64_t *position,
               struct ring_record *record)
{
    return ring_parse(ring, layout, ring_next(ring, position), record);
}

void ring_release(struct ring *ring, uint64_t position)
{
    __atomic_store_n(&ring->control->data_tail, position, __ATOMIC_RELEASE);
}

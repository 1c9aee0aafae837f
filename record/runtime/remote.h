/*
 * A held thread's memory, read in many small pieces. A system call for each would keep the thread
 * waiting, so what its recent samples needed is fetched in one, and only the rest page by page.
 * Like a cursor, a read that fails yields zeros and sets `failed`.
 */
#pragma once

#include <sys/uio.h>

#include "format/base/buf.h"
#include "format/base/idmap.h"

struct remote_span {
    uint64_t page;
    uint16_t begin, end;
    uint16_t idle_samples;
};

/* What to fetch ahead for one thread. A zeroed plan is empty. */
typedef VEC(struct remote_span) remote_plan;

struct remote_page {
    struct remote_span loaded;
    uint16_t used_begin, used_end;
    bool is_unreadable;
    uint8_t *bytes; /* kept from sample to sample */
};

/* For one thread of sprof. Zero it to begin. */
struct remote {
    bool failed;
    bool denied; /* for want of permission */
    /* NULL for a live process. Otherwise it stands in for memory_read_pieces. */
    size_t (*fetch)(uint32_t tid, const struct iovec *local, const struct iovec *remote,
                    size_t count);

    /* Private. */
    uint32_t tid;
    VEC(struct remote_page) pages;
    size_t page_count, last_used, work;
    size_t wanted_count; /* the last so many pages have yet to be loaded */
    struct idmap page_numbers;
    VEC(struct iovec) local, remote;
};

void remote_deinit(struct remote *remote);

/* Reads go between these two. Nothing is remembered but the plan. */
void remote_begin(struct remote *remote, uint32_t tid, const remote_plan *plan);
void remote_end(struct remote *remote, remote_plan *plan);

/* Forgets what has been read, and the work that it took. For a reader of many things in turn. */
void remote_refresh(struct remote *remote);

/* The same, if little room is left. */
void remote_make_room(struct remote *remote);

/* Asks for bytes ahead. The next read fetches all that were asked for in one call. */
void remote_want(struct remote *remote, uint64_t address, size_t size);

/* For large texts, which would crowd the pages out. The caller must have bounded the size. */
void remote_append_large(struct remote *remote, uint64_t address, size_t size, struct buf *out);

void remote_copy(struct remote *remote, uint64_t address, void *target, size_t size);

/* Appends to `out`. The caller must have bounded the size. */
void remote_append(struct remote *remote, uint64_t address, size_t size, struct buf *out);

/* Appends what comes before a NUL, up to `limit` bytes. */
void remote_append_text(struct remote *remote, uint64_t address, size_t limit, struct buf *out);

/* Whether the memory holds the text and its terminating NUL. */
bool remote_has_text(struct remote *remote, uint64_t address, const char *text);

/* An unsigned integer of at most 8 bytes. */
static inline uint64_t remote_fixed(struct remote *remote, uint64_t address, size_t width)
{
    uint64_t value = 0;
    remote_copy(remote, address, &value, width);
    return value;
}

static inline uint64_t remote_word(struct remote *remote, uint64_t address)
{
    return remote_fixed(remote, address, 8);
}

static inline uint32_t remote_u32(struct remote *remote, uint64_t address)
{
    return (uint32_t)remote_fixed(remote, address, 4);
}

/* Whether all reads since the last call succeeded. */
static inline bool remote_take_success(struct remote *remote)
{
    const bool failed = remote->failed;
    remote->failed = false;
    return !failed;
}

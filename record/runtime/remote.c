#include "record/runtime/remote.h"

#include <errno.h>
#include <limits.h>

#include "format/event/event.h"
#include "record/proc/memory.h"

#define PAGE_BYTES 4096
/* Bounds the time and memory that one sample takes, whatever the target's memory says. */
#define MAX_PAGES 4096
#define MAX_WORK (256 * MIB) /* in bytes copied; each read counts as some more */
#define WORK_PER_READ 64
/* Fetching a page for nothing costs about this fraction of fetching it late. */
#define MAX_IDLE_SAMPLES 6
#define SPAN_ALIGNMENT 128

void remote_deinit(struct remote *remote)
{
    VEC_FOR (page, &remote->pages)
        free(page->bytes);
    VEC_FREE(&remote->pages);
    VEC_FREE(&remote->local);
    VEC_FREE(&remote->remote);
    idmap_deinit(&remote->page_numbers);
}

static struct remote_page *add_page(struct remote *remote, struct remote_span span)
{
    if (remote->page_count == remote->pages.count)
        VEC_PUSH(&remote->pages, {.bytes = xmalloc(PAGE_BYTES)});
    struct remote_page *page = &remote->pages.items[remote->page_count++];
    *page = (struct remote_page){.loaded = span, .used_begin = PAGE_BYTES, .bytes = page->bytes};
    idmap_put(&remote->page_numbers, span.page, remote->page_count);
    return page;
}

/* Pages from the first that cannot be read are left empty. */
static void load(struct remote *remote, struct remote_page *pages, size_t count)
{
    remote->local.count = remote->remote.count = 0;
    for (const struct remote_page *page = pages; page < pages + count; page++) {
        const struct remote_span *span = &page->loaded;
        const size_t size = span->end - span->begin;
        VEC_PUSH(&remote->local, {page->bytes + span->begin, size});
        VEC_PUSH(&remote->remote, {(void *)(uintptr_t)(span->page + span->begin), size});
    }
    errno = 0;
    size_t got = (remote->fetch ? remote->fetch : memory_read_pieces)(
        remote->tid, remote->local.items, remote->remote.items, count);
    remote->denied |= !got && (errno == EPERM || errno == EACCES);
    for (size_t i = 0; i < count; i++) {
        const size_t size = remote->local.items[i].iov_len;
        if (got < size)
            pages[i].loaded.begin = pages[i].loaded.end = 0;
        got -= MIN(got, size);
    }
}

static void load_wanted(struct remote *remote)
{
    for (size_t first = remote->page_count - remote->wanted_count; first < remote->page_count;
         first += IOV_MAX)
        load(remote, &remote->pages.items[first], MIN(remote->page_count - first, (size_t)IOV_MAX));
    remote->wanted_count = 0;
}

void remote_begin(struct remote *remote, uint32_t tid, const remote_plan *plan)
{
    /* Clearing costs as much as the table has ever held. */
    if (remote->page_numbers.capacity > 8 * MAX(plan->count, (size_t)32))
        idmap_deinit(&remote->page_numbers);
    idmap_clear(&remote->page_numbers);
    remote->tid = tid;
    remote->page_count = remote->last_used = remote->work = 0;
    remote->failed = remote->denied = false;
    VEC_FOR (span, plan)
        add_page(remote, *span);
    remote->wanted_count = remote->page_count;
    load_wanted(remote);
}

void remote_refresh(struct remote *remote)
{
    const bool was_denied = remote->denied;
    remote_begin(remote, remote->tid, &(remote_plan){0});
    remote->denied = was_denied;
}

void remote_make_room(struct remote *remote)
{
    if (remote->page_count > MAX_PAGES / 4 * 3 || remote->work > MAX_WORK / 2)
        remote_refresh(remote);
}

void remote_end(struct remote *remote, remote_plan *plan)
{
    const size_t planned_count = plan->count;
    plan->count = 0;
    for (size_t i = 0; i < remote->page_count && plan->count < MAX_PAGES / 2; i++) {
        const struct remote_page *page = &remote->pages.items[i];
        struct remote_span span =
            i < planned_count
                ? plan->items[i]
                : (struct remote_span){.page = page->loaded.page, .begin = PAGE_BYTES};
        span.begin = MIN(span.begin, page->used_begin & -SPAN_ALIGNMENT);
        span.end = MAX(span.end, (page->used_end + SPAN_ALIGNMENT - 1) & -SPAN_ALIGNMENT);
        span.idle_samples = page->used_end ? 0 : span.idle_samples + 1;
        if (page->loaded.end && span.idle_samples <= MAX_IDLE_SAMPLES)
            VEC_PUSH(plan, span);
    }
}

static struct remote_page *find_page(struct remote *remote, uint64_t address)
{
    if (remote->last_used < remote->page_count &&
        remote->pages.items[remote->last_used].loaded.page == address)
        return &remote->pages.items[remote->last_used];
    const size_t number = idmap_get(&remote->page_numbers, address);
    if (!number && (remote->page_count == MAX_PAGES || !may_be_pointer(address)))
        return NULL;
    remote->last_used = number ? number - 1 : remote->page_count;
    return number ? &remote->pages.items[number - 1]
                  : add_page(remote, (struct remote_span){.page = address});
}

void remote_want(struct remote *remote, uint64_t address, size_t size)
{
    for (size_t done = 0, piece; done < size && remote->work < MAX_WORK; done += piece) {
        const uint16_t begin = (address + done) % PAGE_BYTES;
        piece = MIN(size - done, (size_t)PAGE_BYTES - begin);
        remote->work += WORK_PER_READ;
        const size_t known = remote->page_count;
        struct remote_page *page = find_page(remote, address + done - begin);
        if (!page)
            return;
        if (remote->page_count > known) {
            page->loaded.begin = begin;
            remote->wanted_count++;
        }
        if (page >= remote->pages.items + remote->page_count - remote->wanted_count) {
            page->loaded.begin = MIN(page->loaded.begin, begin);
            page->loaded.end = MAX(page->loaded.end, (uint16_t)(begin + piece));
        }
    }
}

/* The bytes must lie in one page. */
static const uint8_t *find_bytes(struct remote *remote, uint64_t address, size_t size)
{
    const uint16_t begin = address % PAGE_BYTES, end = (uint16_t)(begin + size);
    if (remote->wanted_count)
        load_wanted(remote);
    struct remote_page *page = find_page(remote, address - begin);
    if (page && !page->is_unreadable && (begin < page->loaded.begin || end > page->loaded.end)) {
        page->loaded.begin = 0;
        page->loaded.end = PAGE_BYTES;
        load(remote, page, 1);
        page->is_unreadable = !page->loaded.end;
    }
    if (!page || page->is_unreadable)
        return NULL;
    page->used_begin = MIN(page->used_begin, begin);
    page->used_end = MAX(page->used_end, end);
    return page->bytes + begin;
}

void remote_copy(struct remote *remote, uint64_t address, void *target, size_t size)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = MIN(size - done, PAGE_BYTES - (address + done) % PAGE_BYTES);
        remote->work += WORK_PER_READ + piece;
        const uint8_t *bytes =
            remote->work < MAX_WORK ? find_bytes(remote, address + done, piece) : NULL;
        if (!bytes) {
            memset(target, 0, size);
            remote->failed = true;
            return;
        }
        memcpy((uint8_t *)target + done, bytes, piece);
    }
}

void remote_append(struct remote *remote, uint64_t address, size_t size, struct buf *out)
{
    remote_copy(remote, address, buf_room(out, size), size);
    out->size += size;
}

void remote_append_large(struct remote *remote, uint64_t address, size_t size, struct buf *out)
{
    const struct iovec local = {buf_room(out, size), size};
    remote->work += WORK_PER_READ + size;
    if (remote->work < MAX_WORK &&
        (remote->fetch ? remote->fetch : memory_read_pieces)(
            remote->tid, &local, &(struct iovec){(void *)(uintptr_t)address, size}, 1) == size)
        out->size += size;
    else
        remote->failed = true;
}

void remote_append_text(struct remote *remote, uint64_t address, size_t limit, struct buf *out)
{
    for (size_t done = 0, piece; done < limit; done += piece) {
        piece = MIN(limit - done, 64 - (address + done) % 64);
        uint8_t *bytes = buf_room(out, piece);
        remote_copy(remote, address + done, bytes, piece);
        const size_t length = strnlen((const char *)bytes, piece);
        out->size += length;
        if (length < piece)
            return;
    }
}

bool remote_has_text(struct remote *remote, uint64_t address, const char *text)
{
    for (;; text++, address++) {
        if (remote_fixed(remote, address, 1) != (uint8_t)*text)
            return false;
        if (!*text)
            return true;
    }
}

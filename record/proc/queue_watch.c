#include "record/proc/queue_watch.h"

#include "format/base/file.h"
#include "record/proc/procfs.h"

static bool read_thread(uint32_t tid, struct queue_reading *reading)
{
    AUTO_CLOSE int fd = procfs_open(tid, "schedstat");
    char text[96], *at = text;
    if (fd < 0 || !procfs_reread(fd, text, sizeof text))
        return false;
    reading->tid = tid;
    reading->cpu_time = strtoull(at, &at, 10);
    reading->queued_time = strtoull(at, &at, 10);
    return strtoull(at, NULL, 10) != 0; /* a kernel that keeps no such times counts no slices */
}

void queue_watch_look(struct queue_watch *watch)
{
    const uint32_t tid = watch->next_tid;
    watch->next_tid = 0;
    struct queue_reading now;
    if (!tid || !read_thread(tid, &now))
        return;
    struct queue_reading *last = &watch->last[tid % QUEUE_WATCH_SLOTS];
    const bool is_known = last->tid == tid;
    if (is_known || watch->sees_births) {
        const struct queue_reading before = is_known ? *last : (struct queue_reading){0};
        watch->queued_time += excess(now.queued_time, before.queued_time);
        watch->cpu_time += MAX(excess(now.cpu_time, before.cpu_time), UINT64_C(1));
    }
    *last = now;
}

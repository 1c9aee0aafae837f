#include "record/proc/queue_watch.h"

#include "format/base/file.h"
#include "record/proc/procfs.h"

#define REPEATS_FOR_A_LOOK 10

bool queue_reading_take(int fd, struct queue_reading *reading)
{
    char text[96], *at = text;
    if (fd < 0 || !procfs_reread(fd, text, sizeof text))
        return false;
    reading->cpu_time = strtoull(at, &at, 10);
    reading->queued_time = strtoull(at, &at, 10);
    return strtoull(at, NULL, 10) != 0; /* a kernel that keeps no such times counts no slices */
}

void queue_watch_look(struct queue_watch *watch)
{
    const uint32_t tid = watch->next_tid;
    watch->next_tid = 0;
    struct queue_reading now = {.tid = tid};
    AUTO_CLOSE int fd = tid ? procfs_open(tid, "schedstat") : -1;
    if (!queue_reading_take(fd, &now))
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

void queue_watch_look_if_due(struct queue_watch *watch)
{
    if (!watch->next_tid)
        return;
    watch->repeats = watch->next_tid == watch->repeated_tid ? watch->repeats + 1 : 0;
    watch->repeated_tid = watch->next_tid;
    if (watch->repeats < REPEATS_FOR_A_LOOK || watch->repeats % REPEATS_FOR_A_LOOK == 0)
        queue_watch_look(watch);
    watch->next_tid = 0;
}

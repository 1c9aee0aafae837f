#include "record/capture/snapshot.h"

#include "record/proc/memory_map.h"
#include "record/proc/procfs.h"

struct event snapshot_mapping(struct binaries *binaries, uint32_t pid, uint32_t tid, uint64_t time,
                              const struct memory_area *area)
{
    struct event event = {
        .kind = EVENT_MAP,
        .pid = pid,
        .tid = tid,
        .time = time,
        .map = {.start = area->start,
                .end = area->end,
                .file_offset = area->file_offset,
                .path = area->name,
                .inode = area->inode},
    };
    binaries_identify(binaries, &event);
    return event;
}

void snapshot_process(struct feed *feed, uint32_t pid, uint64_t time)
{
    AUTO_VEC u32_vec tids = {0};
    procfs_threads(pid, &tids);
    CLEANUP(memory_map_deinit) struct memory_map map = {0};
    VEC_FOR (tid, &tids) {
        struct thread_status status;
        if (!procfs_status(*tid, &status))
            continue;
        struct event event = {.kind = EVENT_THREAD, .pid = pid, .tid = *tid, .time = time};
        feed_add(feed, &event);
        event.kind = EVENT_NAME;
        event.text = status.name;
        feed_add(feed, &event);
        if (map.areas.count || memory_map_read(*tid, &map))
            continue;
        VEC_FOR (area, &map.areas) {
            if (area->executable) {
                event = snapshot_mapping(feed->binaries, pid, *tid, time, area);
                feed_add(feed, &event);
            }
        }
    }
}

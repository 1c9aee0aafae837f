#include "record/capture/snapshot.h"

#include "record/proc/moved_code.h"
#include "record/proc/procfs.h"

struct error *send_moved_code(const struct event *mapping, const struct event *moved,
                              struct event_sink *sink)
{
    if (moved->map.start > mapping->map.start || moved->map.end < mapping->map.end) {
        struct event whole = *mapping;
        whole.map.may_be_moved_code = false;
        TRY(event_send(sink, &whole));
    }
    return event_send(sink, moved);
}

struct error *snapshot_area(struct binaries *binaries, struct event common,
                            const struct memory_map *map, const struct memory_area *area,
                            struct event_sink *sink)
{
    struct event event = common, moved;
    event.kind = EVENT_MAP;
    event.map = memory_area_mapping(area);
    binaries_identify(binaries, &event);
    return event.map.may_be_moved_code && moved_code_find(binaries, &event, map, area, &moved)
               ? send_moved_code(&event, &moved, sink)
               : event_send(sink, &event);
}

bool snapshot_process(struct feed *feed, uint32_t pid, uint64_t time)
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
        VEC_FOR (area, &map.areas)
            if (area->executable)
                error_destroy(snapshot_area(feed->binaries, event, &map, area, &feed->sink));
    }
    return tids.count > 0;
}

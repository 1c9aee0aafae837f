#include "record/stream/move_watch.h"

#include "format/base/clock.h"
#include "record/capture/snapshot.h"
#include "record/proc/moved_code.h"

#define MAX_UNFINISHED 16
#define PATIENCE (5 * SECOND)

struct unfinished_move {
    struct event mapping;
    struct map_event origin;
    uint64_t deadline;
};

void move_watch_deinit(struct move_watch *watch)
{
    VEC_FREE(&watch->unfinished);
    strtab_deinit(&watch->paths);
}

static void forget_overlapped(struct move_watch *watch, const struct event *mapping)
{
    for (size_t i = watch->unfinished.count; i-- > 0;) {
        const struct event *old = &watch->unfinished.items[i].mapping;
        if (old->pid == mapping->pid && old->map.start < mapping->map.end &&
            mapping->map.start < old->map.end)
            VEC_SPLICE(&watch->unfinished, i, 1, 0);
    }
}

struct error *move_watch_pass(struct move_watch *watch, struct binaries *binaries,
                              const struct maps *maps, const struct event *mapping,
                              struct event_sink *sink)
{
    const struct map_event *map = &mapping->map;
    forget_overlapped(watch, mapping);
    if (!map->may_be_moved_code)
        return event_send(sink, mapping);
    /* A neighbour counts too: the maps may have been first read when the move was under way. */
    for (size_t i = VEC_COUNT_UP_TO(&maps->mappings, start, map->end);
         i-- > 0 && maps->mappings.items[i].end >= map->start;) {
        const struct mapping *old = &maps->mappings.items[i];
        if (!digests_are_known(&old->module->identity.digests))
            continue;
        const struct map_event origin = {.start = old->start,
                                         .end = old->end,
                                         .file_offset = old->file_offset,
                                         .path = strtab_keep(&watch->paths, old->module->path),
                                         .identity = old->module->identity};
        struct event moved;
        const enum move_verdict verdict = moved_code_check(binaries, mapping, &origin, &moved);
        if (verdict == MOVE_FOUND)
            return send_moved_code(mapping, &moved, sink);
        if (verdict == MOVE_UNFINISHED && watch->unfinished.count < MAX_UNFINISHED) {
            VEC_PUSH(&watch->unfinished, {*mapping, origin, clock_now() + PATIENCE});
            VEC_LAST(&watch->unfinished).mapping.map.path = ""; /* it was only borrowed */
        }
    }
    return event_send(sink, mapping);
}

struct error *move_watch_recheck(struct move_watch *watch, struct binaries *binaries, uint64_t time,
                                 struct event_sink *sink)
{
    for (size_t i = watch->unfinished.count; i-- > 0;) {
        struct unfinished_move move = watch->unfinished.items[i];
        move.mapping.time = time;
        struct event moved;
        const enum move_verdict verdict =
            moved_code_check(binaries, &move.mapping, &move.origin, &moved);
        if (verdict != MOVE_UNFINISHED || clock_now() > move.deadline)
            VEC_SPLICE(&watch->unfinished, i, 1, 0);
        if (verdict == MOVE_FOUND)
            TRY(event_send(sink, &moved));
    }
    return NULL;
}

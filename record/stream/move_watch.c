#include "record/stream/move_watch.h"

#include "format/base/clock.h"
#include "record/capture/snapshot.h"
#include "record/proc/moved_code.h"

#define MAX_UNDECIDED 16
#define PATIENCE (5 * SECOND)

struct undecided_move {
    struct event mapping;
    struct map_event origin;
    uint64_t deadline;
};

void move_watch_deinit(struct move_watch *watch)
{
    VEC_FREE(&watch->undecided);
    strtab_deinit(&watch->paths);
}

static void keep(struct move_watch *watch, struct undecided_move move)
{
    if (watch->undecided.count == MAX_UNDECIDED)
        VEC_SPLICE(&watch->undecided, 0, 1, 0);
    VEC_PUSH(&watch->undecided, move);
}

static void forget_overlapped(struct move_watch *watch, const struct event *mapping)
{
    for (size_t i = watch->undecided.count; i-- > 0;) {
        const struct event *old = &watch->undecided.items[i].mapping;
        if (old->pid == mapping->pid && old->map.start < mapping->map.end &&
            mapping->map.start < old->map.end)
            VEC_SPLICE(&watch->undecided, i, 1, 0);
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
    for (const struct mapping *old = maps_last_up_to(maps, map->end); old && old->end >= map->start;
         old = old->start ? maps_last_up_to(maps, old->start - 1) : NULL) {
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
        struct undecided_move move = {*mapping, origin, clock_now() + PATIENCE};
        move.mapping.map.path = ""; /* it was only borrowed */
        if (verdict == MOVE_UNDECIDED)
            keep(watch, move);
    }
    return event_send(sink, mapping);
}

/* Keeps the move for later if it is still undecided. */
static struct error *decide(struct move_watch *watch, struct binaries *binaries,
                            struct undecided_move move, uint64_t time, struct event_sink *sink)
{
    struct event moved;
    move.mapping.time = time;
    const enum move_verdict verdict =
        moved_code_check(binaries, &move.mapping, &move.origin, &moved);
    move.mapping.tid = move.mapping.pid; /* the thread may have ended */
    if (verdict == MOVE_UNDECIDED && clock_now() < move.deadline)
        keep(watch, move);
    return verdict == MOVE_FOUND ? event_send(sink, &moved) : NULL;
}

struct error *move_watch_inherit(struct move_watch *watch, struct binaries *binaries,
                                 const struct event *birth, struct event_sink *sink)
{
    AUTO_VEC VEC(struct undecided_move) inherited = {0};
    VEC_FOR (move, &watch->undecided)
        if (move->mapping.pid == birth->parent.pid && birth->pid != birth->parent.pid)
            VEC_PUSH(&inherited, *move);
    VEC_FOR (move, &inherited) {
        move->mapping.pid = move->mapping.tid = birth->pid;
        TRY(decide(watch, binaries, *move, birth->time, sink));
    }
    return NULL;
}

struct error *move_watch_recheck(struct move_watch *watch, struct binaries *binaries, uint64_t time,
                                 struct event_sink *sink)
{
    for (size_t left = watch->undecided.count; left > 0; left--) {
        const struct undecided_move move = watch->undecided.items[0];
        VEC_SPLICE(&watch->undecided, 0, 1, 0);
        TRY(decide(watch, binaries, move, time, sink));
    }
    struct strtab old_paths = watch->paths;
    watch->paths = (struct strtab){0};
    VEC_FOR (move, &watch->undecided)
        move->origin.path = strtab_keep(&watch->paths, move->origin.path);
    strtab_deinit(&old_paths);
    return NULL;
}

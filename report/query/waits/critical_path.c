/*
 * The walk is at one thread and one moment, and everything after that moment is on the path
 * already. If the thread was waiting for another then, it moves over; otherwise it takes the span
 * and moves back. A thread's birth leads to its parent. So the parts never overlap, and add up to
 * the length.
 */
#include "format/profile/attributes.h"
#include "format/profile/values.h"
#include "report/query/waits/tracing.h"

/* More moves at one moment are a cycle, which samples that are not simultaneous can show. */
#define MAX_MOVES_AT_ONCE 16

struct path_walk {
    struct profile *profile;
    struct timeline timeline;
    struct new_samples samples;
    const struct life *life;
    uint64_t time;
    uint64_t forked_at; /* if the walk came to this thread by a child's birth; else 0 */
    uint32_t gap_stack;
    size_t gap_model; /* a sample of one nanosecond of wall time */
};

static void take_gap(struct path_walk *walk, uint64_t start)
{
    if (start < walk->time)
        VEC_PUSH(&walk->samples.items, {{walk->time, walk->life->thread, walk->gap_stack},
                                        0,
                                        walk->gap_model,
                                        (double)(walk->time - start)});
    walk->time = MIN(start, walk->time);
}

static void take_span(struct path_walk *walk, const struct span *span, uint64_t start)
{
    struct profile_sample sample = profile_sample_at(walk->profile, span->sample);
    sample.time = walk->time;
    const int64_t length = profile_values(walk->profile, span->sample)[walk->timeline.wall];
    VEC_PUSH(&walk->samples.items, {sample, profile_attributes_of(walk->profile, span->sample),
                                    span->sample, (double)(walk->time - start) / (double)length});
    walk->time = start;
}

/* Who started a thread is not recorded, so its process's main thread stands in. */
static const struct life *parent_of(const struct timeline *timeline, const struct life *life)
{
    const struct life *parent =
        timeline_thread(timeline, life->tid == life->pid ? life->parent_pid : life->pid);
    return parent && parent != life && parent->birth <= life->birth + SAME_MOMENT ? parent : NULL;
}

static bool was_there(const struct life *life, uint64_t time)
{
    return life->spans.count && life->spans.items[0].start < time;
}

/* A process may last beyond its last sample. */
static uint64_t end_of(const struct life *life)
{
    const bool has_ended = life->tid == life->pid && life->death != UINT64_MAX;
    return MAX(VEC_LAST(&life->spans).end, has_ended ? life->death : 0);
}

/* A parent ran when it forked. So a wait for a child that lived on began after that. */
static bool is_mislaid(const struct path_walk *walk, const struct span *span,
                       const struct life *other)
{
    return walk->forked_at && span->moment > walk->forked_at &&
           other->death > walk->forked_at + 3 * SAME_MOMENT &&
           timeline_awaited(&walk->timeline, span->sample).may_be_child;
}

static void step_back(struct path_walk *walk, bool may_move)
{
    const struct life *life = walk->life;
    if (!was_there(life, walk->time)) {
        const struct life *parent = may_move ? parent_of(&walk->timeline, life) : NULL;
        if (!parent || life->tid == life->pid)
            take_gap(walk, parent ? life->birth : life->birth < walk->time ? life->birth : 0);
        walk->life = parent ? parent : life;
        walk->forked_at = parent ? walk->time : 0;
        return;
    }
    size_t index = life_span_after(life, walk->time - 1);
    if (index == life->spans.count || life->spans.items[index].start >= walk->time)
        take_gap(walk, life->spans.items[--index].end);
    const struct span *span = &life->spans.items[index];
    const struct life *other = may_move ? timeline_waited_for(&walk->timeline, life, span) : NULL;
    if (other && other != life && was_there(other, walk->time) && !is_mislaid(walk, span, other)) {
        /* From the other's end to the waiter's waking, nobody else is to blame. */
        const uint64_t left_at = MAX(end_of(other), span->start);
        if (left_at < walk->time)
            take_span(walk, span, left_at);
        walk->life = end_of(other) >= span->start ? other : life;
        walk->forked_at = 0;
        return;
    }
    take_span(walk, span, span->start);
}

static const struct life *last_to_end(const struct timeline *timeline, const bool *thread_is_chosen)
{
    const struct life *last = NULL;
    for (size_t i = 1; i < timeline->profile->threads.count; i++) {
        const struct life *life = &timeline->lives.items[timeline->life_of_thread[i]];
        if (thread_is_chosen[i] && life->spans.count &&
            (!last || VEC_LAST(&life->spans).end > VEC_LAST(&last->spans).end))
            last = life;
    }
    return last;
}

void profile_keep_critical_path(struct profile *profile, const bool *thread_is_chosen)
{
    struct path_walk walk = {.profile = profile, .gap_model = profile->samples.count};
    timeline_init(&walk.timeline, profile);
    walk.gap_stack = profile_stack(profile, 0, profile_marker(profile, NOT_SAMPLED_NAME));
    int64_t unit[MAX_VALUE_TYPES] = {0};
    unit[walk.timeline.wall] = 1;
    profile_add_sample(profile, (struct profile_sample){.stack = walk.gap_stack}, unit);
    walk.life = last_to_end(&walk.timeline, thread_is_chosen);
    walk.time = walk.life ? VEC_LAST(&walk.life->spans).end : 0;
    for (unsigned moves = 0; walk.time;) {
        const uint64_t before = walk.time;
        step_back(&walk, moves < MAX_MOVES_AT_ONCE);
        moves = walk.time == before ? moves + 1 : 0;
    }
    timeline_deinit(&walk.timeline);
    VEC_SORT_BY(&walk.samples.items, sample.time);
    new_samples_install(&walk.samples, profile);
}

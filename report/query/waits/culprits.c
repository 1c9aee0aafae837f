#include "report/query/waits/culprits.h"

#include "format/base/clock.h"
#include "format/profile/values.h"

#define LONGEST_QUEUE 256

/* A sample that is further from a wait says nothing of it. */
#define NEARBY (12 * MILLISECOND)
#define LUMP_DELAY (60 * MILLISECOND)

static size_t first_after(const struct life *life, uint64_t moment)
{
    return VEC_COUNT_UP_TO(&life->spans, moment, moment);
}

/* Such a sample says where its thread was at its own moment, and is no evidence of any other. */
static bool is_momentary(const struct timeline *timeline, const struct span *span)
{
    return !profile_wait_of(timeline->profile, span->sample) ||
           timeline_awaited(timeline, span->sample).is_inferred;
}

/* Time that no sample placed comes in lumps, each a while after it passed. */
static bool is_unsampled(const struct timeline *timeline, const struct span *span)
{
    const struct profile *profile = timeline->profile;
    struct profile_stack root = profile->stacks.items[profile->samples.items[span->sample].stack];
    root = root.parent ? profile->stacks.items[root.parent] : root;
    const struct profile_location *location = &profile->locations.items[root.location];
    return !root.parent && location->frame_count &&
           strcmp(profile_text(
                      profile,
                      profile->functions.items[profile_frames(profile, location)->function].name),
                  NOT_SAMPLED_NAME) == 0;
}

static uint64_t length_of(const struct timeline *timeline, const struct span *span)
{
    return (uint64_t)profile_values(timeline->profile, span->sample)[timeline->wall];
}

/* When the wait is known to have gone on. An inferred part goes by the part that was seen. */
static struct overlap certain_part(const struct timeline *timeline, struct overlap wait)
{
    if (!is_momentary(timeline, wait.span))
        return wait;
    const struct sample_place *samples = timeline->profile->samples.items;
    const struct span *next =
        !wait.life->is_of_tasks && wait.span < &VEC_LAST(&wait.life->spans) ? wait.span + 1 : NULL;
    const bool has_twin = next && next->moment == wait.span->moment &&
                          samples[next->sample].stack == samples[wait.span->sample].stack;
    wait.end = wait.span->moment;
    wait.start = has_twin ? next->start : wait.end;
    return wait;
}

/* A turn in the CPU's queue borrows the stack of the sample before, and counts only if that does.
 */
static void add_evidence(const struct timeline *timeline, const struct life *other,
                         struct overlap wait, overlap_vec *parts)
{
    bool lender_counts = false;
    for (size_t i = first_after(other, wait.start); i < other->spans.count; i++) {
        const struct span *span = &other->spans.items[i];
        if (span->start >= wait.end)
            break;
        if (is_unsampled(timeline, span))
            continue;
        const uint64_t length = length_of(timeline, span);
        const struct overlap part =
            is_momentary(timeline, span)
                ? (struct overlap){other, span, MAX(excess(span->moment, length), wait.start),
                                   span->moment <= wait.end ? span->moment : 0}
                : (struct overlap){other, span, MAX(span->start, wait.start),
                                   MIN(span->end, wait.end)};
        if (is_momentary(timeline, span) || timeline_awaited(timeline, span->sample).thing)
            lender_counts = part.start < part.end;
        if (lender_counts && part.start < part.end)
            VEC_PUSH(parts, part);
    }
}

/* What the evidence leaves of the wait, beyond a sample's worth, if a lump of CPU time explains it.
 */
static void add_unsampled(const struct timeline *timeline, const struct life *other,
                          struct overlap wait, overlap_vec *parts)
{
    uint64_t left = excess(wait.end - wait.start, (uint64_t)timeline->profile->period);
    VEC_FOR (part, parts)
        left = excess(left, part->end - part->start);
    for (size_t i = first_after(other, wait.start);
         left && i < other->spans.count && other->spans.items[i].start < wait.end + LUMP_DELAY;
         i++) {
        const struct span *span = &other->spans.items[i];
        if (!is_unsampled(timeline, span) || profile_wait_of(timeline->profile, span->sample))
            continue;
        const uint64_t length = MIN(left, length_of(timeline, span));
        VEC_PUSH(parts, {other, span, wait.end - length, wait.end});
        left -= length;
    }
}

/* A turn in the queue is laid where there is room, so a sample within a period is surer. */
static uint64_t distance_of(const struct timeline *timeline, const struct span *span, uint64_t time)
{
    if (is_unsampled(timeline, span))
        return NEARBY - 1;
    const bool has_moment = is_momentary(timeline, span);
    const uint64_t moment = has_moment ? span->moment : CLAMP(time, span->start, span->end);
    const uint64_t doubt = has_moment || timeline_awaited(timeline, span->sample).thing
                               ? 0
                               : MIN((uint64_t)timeline->profile->period, NEARBY / 2);
    return MAX(moment, time) - MIN(moment, time) + doubt;
}

/* For a wait so brief that nothing of the other's falls within it. */
static void add_nearest(const struct timeline *timeline, const struct life *other,
                        struct overlap wait, overlap_vec *parts)
{
    const uint64_t middle = wait.start + (wait.end - wait.start) / 2;
    const struct span *nearest = NULL;
    uint64_t least = NEARBY;
    for (size_t i = first_after(other, excess(middle, NEARBY));
         i < other->spans.count && other->spans.items[i].start <= middle + NEARBY; i++) {
        const struct span *span = &other->spans.items[i];
        const uint64_t distance = distance_of(timeline, span, middle);
        nearest = distance < least ? span : nearest;
        least = MIN(distance, least);
    }
    if (nearest)
        VEC_PUSH(parts, {other, nearest, middle, MAX(wait.end, middle + 1)});
}

/* In a queue for a lock, each is woken by the one before it. `steps` bounds the whole search. */
static void add_culprits(const struct timeline *timeline, struct overlap wait, unsigned *steps,
                         overlap_vec *overlaps)
{
    const struct awaited awaited = timeline_awaited(timeline, wait.span->sample);
    const struct life *other = timeline_waited_for(timeline, wait.life, wait.span);
    if (!other)
        return;
    AUTO_VEC overlap_vec parts = {0};
    const struct overlap certain = certain_part(timeline, wait);
    add_evidence(timeline, other, certain, &parts);
    add_unsampled(timeline, other, certain, &parts);
    if (!parts.count)
        add_nearest(timeline, other, certain, &parts);
    VEC_FOR (part, &parts) {
        if (!awaited.is_lock ||
            timeline_awaited(timeline, part->span->sample).thing != awaited.thing) {
            VEC_PUSH(overlaps, *part);
        } else if (!awaited.tid && !awaited.pid && *steps) {
            --*steps;
            add_culprits(timeline, *part, steps, overlaps);
        }
    }
}

void find_culprits(const struct timeline *timeline, struct overlap wait, overlap_vec *overlaps)
{
    add_culprits(timeline, wait, &(unsigned){LONGEST_QUEUE}, overlaps);
}

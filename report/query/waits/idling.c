#include "report/query/waits/idling.h"

#include "format/base/text.h"
#include "format/event/wait_keys.h"
#include "format/profile/values.h"

/* A thread is idle if it works for less than one part in so many of its time. */
#define IDLE_FACTOR 100

bool is_wait_for_work(const struct profile *profile, struct awaited awaited)
{
    static const char *const things[] = {THING_CONDITION, THING_SEMAPHORE,  THING_FUTEX,
                                         THING_EVENTS,    THING_SLEEP,      THING_SIGNAL,
                                         THING_SOCKET,    THING_EMPTY_PIPE, NULL};
    return !awaited.pid && !awaited.task_count &&
           text_starts_with_any(profile_text(profile, awaited.thing), things);
}

/* One that sleeps while others wait for it matters as much as one that works. */
static bool *find_awaited(const struct timeline *timeline)
{
    bool *is_awaited = NEW_ARRAY(bool, timeline->lives.count);
    for (size_t set = 0; set < timeline->profile->attribute_sets.count; set++) {
        const struct awaited awaited = timeline->by_set[set];
        const struct life *other =
            timeline_thread(timeline, awaited.tid ? awaited.tid : awaited.pid);
        if (other)
            is_awaited[other - timeline->lives.items] = true;
    }
    return is_awaited;
}

/* Time in a CPU's queue tells of the machine, and neither way of the thread. */
static bool works(const struct timeline *timeline, const struct life *life)
{
    const struct profile *profile = timeline->profile;
    const size_t wait = profile_value_with_role(profile, VALUE_WAIT);
    uint64_t busy = 0, idle = 0;
    VEC_FOR (span, &life->spans) {
        const struct awaited awaited = timeline_awaited(timeline, span->sample);
        if (is_wait_for_work(profile, awaited))
            idle += span->end - span->start;
        else if (awaited.thing || !profile_values(profile, span->sample)[wait])
            busy += span->end - span->start;
    }
    return idle ? busy >= (busy + idle) / IDLE_FACTOR : life->spans.count > 0;
}

void find_idle_threads(const struct timeline *timeline, u32_vec *tids)
{
    AUTO_FREE bool *is_awaited = find_awaited(timeline);
    CLEANUP(idmap_deinit) struct idmap matter = {0};
    bool any_works = false;
    VEC_FOR (life, &timeline->lives) {
        const bool is_working = works(timeline, life);
        any_works |= is_working;
        if (is_working || is_awaited[life - timeline->lives.items])
            idmap_put(&matter, life->tid, true);
    }
    VEC_FOR (life, &timeline->lives)
        if (any_works && life->spans.count && !life->is_of_tasks && !idmap_get(&matter, life->tid))
            VEC_PUSH(tids, life->tid);
}

#include "report/query/waits/timeline.h"

#include "format/base/clock.h"
#include "format/base/text.h"
#include "format/event/wait_keys.h"
#include "format/profile/attributes.h"
#include "format/profile/values.h"

/* A process's end is told before it frees its memory, and only then is its parent woken. */
#define USUAL_TEARDOWN (50 * MILLISECOND)
#define LONGEST_TEARDOWN (500 * MILLISECOND)

struct awaited awaited_in_set(const struct profile *profile, uint32_t set)
{
    static const char *const ended_by_signals[] = {THING_CHILD, THING_SIGNAL, THING_EVENTS};
    struct awaited awaited = {.task_count = profile_suspended_tasks(profile, set)};
    awaited.is_inferred = awaited.task_count; /* a look tells of its own moment alone */
    for (size_t i = 0; i < profile_attribute_count(profile, set); i++) {
        const struct profile_attribute item = profile_attribute_at(profile, set, i);
        const char *key = profile_text(profile, item.key);
        if (strcmp(key, WAIT_KEY) == 0)
            awaited.thing = item.text;
        else if (strcmp(key, WAITED_THREAD_KEY) == 0)
            awaited.tid = (uint32_t)item.number;
        else if (strcmp(key, WAITED_PROCESS_KEY) == 0)
            awaited.pid = (uint32_t)item.number;
        else if (strcmp(key, WAKER_KEY) == 0)
            awaited.waker = (uint32_t)item.number;
        else if (strcmp(key, INFERRED_KEY) == 0)
            awaited.is_inferred = true;
        else if (strcmp(key, KERNEL_STACK_KEY) == 0)
            awaited.kernel_stack = item.text;
    }
    static const char *const locks[] = {THING_LOCK, THING_RWLOCK, THING_FILE_LOCK,
                                        THING_INTERPRETER_LOCK, NULL};
    if (awaited.task_count)
        return awaited;
    awaited.is_lock = text_starts_with_any(profile_text(profile, awaited.thing), locks);
    awaited.may_be_child = text_is_among(profile_text(profile, awaited.thing), ended_by_signals,
                                         ARRAY_SIZE(ended_by_signals));
    return awaited;
}

/* An ID that is used again is another process's, with another birth. */
static void add_lives(struct timeline *timeline)
{
    const struct profile *profile = timeline->profile;
    const uint64_t origin = profile->origin.unix_time;
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        const struct profile_process *process = &profile->processes.items[thread->process];
        const uint64_t birth = excess(process->birth, origin);
        size_t number = idmap_get(&timeline->by_tid, thread->tid);
        if (!number || timeline->lives.items[number - 1].birth != birth) {
            VEC_PUSH(&timeline->lives, {.tid = thread->tid, .birth = birth, .pid = process->pid});
            idmap_put(&timeline->by_tid, thread->tid, number = timeline->lives.count);
        }
        struct life *life = &timeline->lives.items[number - 1];
        life->thread = id;
        life->parent_pid = process->parent_pid ? process->parent_pid : life->parent_pid;
        const uint64_t end = process->has_ended ? excess(process->end, origin) : UINT64_MAX;
        life->death = MAX(life->death, end);
        timeline->life_of_thread[id] = (uint32_t)number - 1;
    }
}

static bool is_seen_wait(struct awaited awaited)
{
    return awaited.thing && !awaited.is_inferred;
}

/*
 * A sample bears the time at which it was charged, which for a turn in the CPU's queue or for brief
 * waits may be a while later. So spans are laid from the last back, each ending where the next
 * begins at the latest. But a wait was really going on at its time, so none reaches back past that.
 */
static void lay_spans(const struct timeline *timeline, struct life *life)
{
    VEC_SORT_BY(&life->spans, end);
    struct span *spans = life->spans.items;
    uint64_t limit = UINT64_MAX;
    for (size_t i = life->spans.count, after_wait = i; i-- > 0;) {
        after_wait = MIN(after_wait, i);
        while (after_wait &&
               !is_seen_wait(timeline_awaited(timeline, spans[after_wait - 1].sample)))
            after_wait--;
        const uint64_t length = spans[i].start, floor = after_wait ? spans[after_wait - 1].end : 0;
        spans[i].end = MIN(spans[i].end, limit);
        limit = spans[i].start = MAX(excess(spans[i].end, length), floor);
    }
}

static void add_span(struct timeline *timeline, size_t index, uint64_t length)
{
    const struct profile_sample sample = profile_sample_at(timeline->profile, index);
    const uint32_t own = timeline->life_of_thread[sample.thread];
    const uint64_t task_count = timeline_awaited(timeline, index).task_count;
    if (!task_count) {
        VEC_PUSH(&timeline->lives.items[own].spans, {length, sample.time, sample.time, index});
        return;
    }
    if (!timeline->lives.items[own].tasks) {
        timeline->lives.items[own].tasks = (uint32_t)timeline->lives.count;
        VEC_PUSH(&timeline->lives,
                 {.thread = sample.thread, .death = UINT64_MAX, .is_of_tasks = true});
    }
    VEC_PUSH(&timeline->lives.items[timeline->lives.items[own].tasks].spans,
             {excess(sample.time, length / task_count), sample.time, sample.time, index});
}

void timeline_init(struct timeline *timeline, const struct profile *profile)
{
    *timeline =
        (struct timeline){.profile = profile,
                          .wall = profile_value_with_role(profile, VALUE_WALL),
                          .life_of_thread = NEW_ARRAY(uint32_t, profile->threads.count),
                          .by_set = NEW_ARRAY(struct awaited, profile->attribute_sets.count)};
    for (uint32_t set = 0; set < profile->attribute_sets.count; set++)
        timeline->by_set[set] = awaited_in_set(profile, set);
    add_lives(timeline);
    for (size_t i = 0; i < profile->samples.count; i++) {
        const int64_t length = profile_values(profile, i)[timeline->wall];
        if (length > 0)
            add_span(timeline, i, (uint64_t)length);
    }
    VEC_FOR (life, &timeline->lives) {
        if (life->is_of_tasks) {
            VEC_SORT_BY(&life->spans, end);
            continue;
        }
        lay_spans(timeline, life);
        const size_t main = idmap_get(&timeline->by_tid, life->pid);
        if (main && life->tid != life->pid && life->spans.count)
            timeline->lives.items[main - 1].has_siblings = true;
        if (life->tid == life->pid && life->death != UINT64_MAX)
            VEC_PUSH(&timeline->child_ends,
                     {life->death, (uint32_t)(life - timeline->lives.items)});
    }
    VEC_SORT_BY(&timeline->child_ends, time);
}

void timeline_deinit(struct timeline *timeline)
{
    VEC_FOR (life, &timeline->lives)
        VEC_FREE(&life->spans);
    VEC_FREE(&timeline->lives);
    VEC_FREE(&timeline->child_ends);
    idmap_deinit(&timeline->by_tid);
    free(timeline->life_of_thread);
    free(timeline->by_set);
}

struct awaited timeline_awaited(const struct timeline *timeline, size_t sample)
{
    return timeline->by_set[profile_attributes_of(timeline->profile, sample)];
}

size_t life_span_after(const struct life *life, uint64_t time)
{
    return VEC_COUNT_UP_TO(&life->spans, end, time);
}

const struct life *timeline_thread(const struct timeline *timeline, uint32_t tid)
{
    const size_t number = tid ? idmap_get(&timeline->by_tid, tid) : 0;
    return number ? &timeline->lives.items[number - 1] : NULL;
}

/* A long wait is charged in parts, each of the same stack, and only its first part is short. */
static uint64_t end_of_wait(const struct timeline *timeline, const struct life *life,
                            const struct span *span)
{
    const struct profile *profile = timeline->profile;
    const struct sample_place *samples = profile->samples.items;
    while (span < &VEC_LAST(&life->spans) &&
           samples[span[1].sample].stack == samples[span->sample].stack &&
           (span[1].end - span[1].start > SAME_MOMENT || span->end - span->start <= SAME_MOMENT))
        span++;
    return profile_time_of(profile, span->sample);
}

/* Of the children that ended during the span or with its wait, the one nearest to its end. */
static const struct life *child_that_ended(const struct timeline *timeline, const struct life *life,
                                           const struct span *span)
{
    const uint64_t own_end = profile_time_of(timeline->profile, span->sample);
    const bool is_for_child =
        strcmp(profile_text(timeline->profile, timeline_awaited(timeline, span->sample).thing),
               THING_CHILD) == 0;
    const uint64_t last = end_of_wait(timeline, life, span) + SAME_MOMENT;
    const struct life *best = NULL;
    /* An end that lies at the very start of a long span is that of the wait before. */
    const uint64_t first =
        is_for_child ? MAX(MIN(span->start + SAME_MOMENT, excess(own_end, USUAL_TEARDOWN)),
                           excess(own_end, LONGEST_TEARDOWN))
                     : MAX(span->start, excess(own_end, USUAL_TEARDOWN));
    for (size_t i = VEC_COUNT_UP_TO(&timeline->child_ends, time, first);
         i < timeline->child_ends.count; i++) {
        const struct life *child = &timeline->lives.items[timeline->child_ends.items[i].life];
        /* A wait for any child lasts until the next one ends, however late that is seen. */
        if (best ? child->death > own_end + SAME_MOMENT : child->death > last && !is_for_child)
            break;
        if (child->parent_pid != life->pid || child->birth >= own_end)
            continue;
        if (best && child->death - MIN(child->death, own_end) >= excess(own_end, best->death))
            break;
        best = child;
    }
    return best;
}

const struct life *timeline_waited_for(const struct timeline *timeline, const struct life *life,
                                       const struct span *span)
{
    const struct awaited awaited = timeline_awaited(timeline, span->sample);
    if (awaited.tid || awaited.waker)
        return timeline_thread(timeline, awaited.tid ? awaited.tid : awaited.waker);
    if (!awaited.pid)
        return awaited.may_be_child ? child_that_ended(timeline, life, span) : NULL;
    /* A process ends with its main thread, but any thread may have the other end of a pipe. */
    const struct life *main = timeline_thread(timeline, awaited.pid);
    return main && (awaited.may_be_child || !main->has_siblings) ? main : NULL;
}

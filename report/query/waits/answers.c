#include "report/query/waits/answers.h"

#include "format/base/text.h"
#include "format/event/wait_keys.h"
#include "format/profile/values.h"
#include "report/query/tally.h"
#include "report/query/waits/timeline.h"
#include "symbol/runtime/own_code.h"

/* A thread is idle if it works for less than one part in so many of its time. */
#define IDLE_FACTOR 100

#define SEVERAL UINT32_MAX

struct blamed {
    size_t row;
    uint32_t thread, function;
    uint64_t time;
};

struct survey {
    const struct profile *profile;
    struct timeline timeline;
    struct wait_answers *answers;
    struct idmap callers;   /* by function: its one caller among the waits, or SEVERAL */
    struct idmap functions; /* by stack: one more than where it is said to be */
    struct idmap rows, members, blamed_numbers;
    VEC(struct blamed) blamed;
};

/* The things that a thread waits on when it has nothing to do. */
static bool is_wait_for_work(const struct survey *survey, struct awaited awaited)
{
    static const char *const things[] = {THING_CONDITION, THING_SEMAPHORE,      THING_FUTEX,
                                         THING_EVENTS,    THING_SLEEP,          THING_SIGNAL,
                                         THING_SOCKET,    THING_PIPE " (empty", NULL};
    return text_starts_with_any(profile_text(survey->profile, awaited.thing), things);
}

static void find_idle(const struct survey *survey, bool *is_idle)
{
    const struct timeline *timeline = &survey->timeline;
    AUTO_FREE bool *is_awaited = NEW_ARRAY(bool, timeline->lives.count);
    bool any_works = false;
    VEC_FOR (life, &timeline->lives) {
        uint64_t all = 0, idle = 0;
        VEC_FOR (span, &life->spans) {
            const struct awaited awaited = timeline_awaited(timeline, span->sample);
            const struct life *holder = timeline_thread(timeline, awaited.tid);
            if (holder)
                is_awaited[holder - timeline->lives.items] = true;
            all += span->end - span->start;
            idle += !awaited.pid && is_wait_for_work(survey, awaited) ? span->end - span->start : 0;
        }
        is_idle[life - timeline->lives.items] = all && all - idle < all / IDLE_FACTOR;
        any_works |= all && !is_idle[life - timeline->lives.items];
    }
    for (size_t i = 0; i < timeline->lives.count; i++)
        is_idle[i] &= any_works && !is_awaited[i];
}

static void note_callers(struct survey *survey)
{
    CLEANUP(idmap_deinit) struct idmap seen = {0};
    for (size_t i = 0; i < survey->profile->samples.count; i++) {
        const uint32_t stack = survey->profile->samples.items[i].stack;
        if (!timeline_awaited(&survey->timeline, i).thing || idmap_get(&seen, stack))
            continue;
        idmap_put(&seen, stack, true);
        AUTO_VEC u32_vec own = {0};
        stack_own_functions(survey->profile, stack, &own);
        for (size_t n = 0; n + 1 < own.count; n++) {
            const uint64_t known = idmap_get(&survey->callers, own.items[n]);
            idmap_put(&survey->callers, own.items[n],
                      known && known != own.items[n + 1] ? SEVERAL : own.items[n + 1]);
        }
    }
}

/* A program may have a function of its own through which all its waits go. See past it. */
static uint32_t function_of(struct survey *survey, uint32_t stack)
{
    if (idmap_get(&survey->functions, stack))
        return (uint32_t)idmap_get(&survey->functions, stack) - 1;
    const struct profile *profile = survey->profile;
    AUTO_VEC u32_vec own = {0};
    stack_own_functions(profile, stack, &own);
    size_t n = 0;
    while (n + 1 < own.count && idmap_get(&survey->callers, own.items[n]) == SEVERAL &&
           strcasestr(profile_text(profile, profile->functions.items[own.items[n]].name), "wait"))
        n++;
    const uint32_t function = own.count ? own.items[n] : 0;
    idmap_put(&survey->functions, stack, function + UINT64_C(1));
    return function;
}

static void add_blame(struct survey *survey, struct blamed part)
{
    const uint32_t name = survey->profile->threads.items[part.thread].name;
    const uint64_t key = TALLY_KEY(part.row, name, part.function);
    if (!idmap_get(&survey->blamed_numbers, key)) {
        VEC_PUSH(&survey->blamed, {part.row, part.thread, part.function, 0});
        idmap_put(&survey->blamed_numbers, key, survey->blamed.count);
    }
    survey->blamed.items[idmap_get(&survey->blamed_numbers, key) - 1].time += part.time;
}

static void add_wait(struct survey *survey, const struct life *life, const struct span *span)
{
    const struct profile_sample *samples = survey->profile->samples.items;
    const struct awaited awaited = timeline_awaited(&survey->timeline, span->sample);
    const uint32_t function = function_of(survey, samples[span->sample].stack);
    const uint64_t key = idmap_pair(awaited.thing, function);
    if (!idmap_get(&survey->rows, key)) {
        VEC_PUSH(&survey->answers->rows, {.thing = awaited.thing, .function = function});
        idmap_put(&survey->rows, key, survey->answers->rows.count);
    }
    const size_t index = idmap_get(&survey->rows, key) - 1;
    struct wait_answer *row = &survey->answers->rows.items[index];
    row->time += (uint64_t)profile_wait_of(survey->profile, span->sample);
    row->is_held = awaited.is_lock;
    row->thread_count += !idmap_get(&survey->members, idmap_pair((uint32_t)index, life->thread));
    idmap_put(&survey->members, idmap_pair((uint32_t)index, life->thread), true);
    AUTO_VEC overlap_vec overlaps = {0};
    timeline_find_culprits(&survey->timeline, (struct overlap){life, span, span->start, span->end},
                           &overlaps);
    uint64_t covered = 0;
    VEC_FOR (each, &overlaps)
        covered += each->end - each->start;
    /* Samples leave gaps in the holder's time, which is taken to have been like the rest. */
    const double scale =
        awaited.is_lock ? (double)(span->end - span->start) / (double)MAX(covered, UINT64_C(1)) : 1;
    VEC_FOR (each, &overlaps)
        add_blame(survey, (struct blamed){index, samples[each->span->sample].thread,
                                          function_of(survey, samples[each->span->sample].stack),
                                          (uint64_t)(scale * (double)(each->end - each->start))});
}

static int compare_rows(const void *a, const void *b, void *context __attribute__((unused)))
{
    const struct wait_answer *left = a, *right = b;
    return COMPARE(right->time, left->time);
}

void wait_answers_find(struct wait_answers *answers, const struct profile *profile)
{
    *answers = (struct wait_answers){0};
    if (!profile->timed || profile_value_with_role(profile, VALUE_WALL) == NO_VALUE ||
        !profile->attributes.count)
        return;
    struct survey survey = {.profile = profile, .answers = answers};
    timeline_init(&survey.timeline, profile);
    AUTO_FREE bool *is_idle = NEW_ARRAY(bool, survey.timeline.lives.count);
    find_idle(&survey, is_idle);
    note_callers(&survey);
    VEC_FOR (life, &survey.timeline.lives) {
        const bool idles = is_idle[life - survey.timeline.lives.items];
        answers->idle_threads += idles;
        VEC_FOR (span, &life->spans)
            if (idles)
                answers->idle_time += (uint64_t)profile_wait_of(profile, span->sample);
            else if (timeline_awaited(&survey.timeline, span->sample).thing)
                add_wait(&survey, life, span);
    }
    VEC_FOR (each, &survey.blamed) {
        struct wait_answer *row = &answers->rows.items[each->row];
        if (each->time <= row->holder_time)
            continue;
        row->holder = each->thread;
        row->holder_function = each->function;
        row->holder_time = each->time;
    }
    VEC_SORT(&answers->rows, compare_rows, NULL);
    timeline_deinit(&survey.timeline);
    idmap_deinit(&survey.callers);
    idmap_deinit(&survey.functions);
    idmap_deinit(&survey.rows);
    idmap_deinit(&survey.members);
    idmap_deinit(&survey.blamed_numbers);
    VEC_FREE(&survey.blamed);
}

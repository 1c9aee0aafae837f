#include "report/query/waits/answers.h"

#include "format/base/text.h"
#include "format/event/wait_keys.h"
#include "format/profile/values.h"
#include "report/query/tally.h"
#include "report/query/waits/culprits.h"
#include "report/query/waits/idling.h"
#include "report/query/waits/tasks.h"
#include "symbol/runtime/own_code.h"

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
    bool *loop_idles;           /* by stack; NULL unless tasks stand in for that time */
    struct idmap callers;       /* by function: its one caller among the waits, or SEVERAL */
    struct idmap functions;     /* by stack: one more than where it is said to be */
    struct idmap named_callers; /* likewise */
    struct idmap rows, members, blamed_numbers;
    VEC(struct blamed) blamed;
};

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

static bool tells_little(const struct profile *profile, uint32_t thing, uint32_t function)
{
    const char *text = profile_text(profile, thing);
    return strcmp(text, THING_EVENTS) == 0 || text_starts_with(text, THING_FUTEX) ||
           text_starts_with(text, THING_SEMAPHORE " of ") ||
           profile->functions.items[function].kind == FUNCTION_UNNAMED;
}

/* The next function out that has a name. */
static uint32_t caller_of(struct survey *survey, uint32_t stack)
{
    if (idmap_get(&survey->named_callers, stack))
        return (uint32_t)idmap_get(&survey->named_callers, stack) - 1;
    AUTO_VEC u32_vec own = {0};
    stack_own_functions(survey->profile, stack, &own);
    const uint32_t function = function_of(survey, stack);
    size_t n = 0;
    while (n < own.count && own.items[n] != function)
        n++;
    while (n < own.count &&
           (own.items[n] == function ||
            survey->profile->functions.items[own.items[n]].kind == FUNCTION_UNNAMED))
        n++;
    const uint32_t caller = n < own.count ? own.items[n] : 0;
    idmap_put(&survey->named_callers, stack, caller + UINT64_C(1));
    return caller;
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

/* A server's sockets and files are many, and alike to the function that waits on them. */
static uint64_t key_of_thing(const struct profile *profile, uint32_t thing)
{
    const char *text = profile_text(profile, thing);
    if (text_starts_with(text, THING_SOCKET " ") && !text_ends_with(text, ")"))
        return hash_bytes(text,
                          strrchr(text, ':') ? (size_t)(strrchr(text, ':') - text) : strlen(text));
    if (text_starts_with(text, THING_FILE " /"))
        return hash_bytes(text, (size_t)(strrchr(text, '/') - text));
    return thing;
}

static void add_thing(struct wait_answer *row, const struct profile *profile, uint32_t thing)
{
    if (thing == row->thing)
        return;
    const char *first = profile_text(profile, row->thing), *other = profile_text(profile, thing);
    size_t shared = 0;
    for (size_t i = 0; i < row->thing_length && first[i] == other[i]; i++)
        shared = first[i] == '/' || first[i] == ':' ? i + 1 : shared;
    row->has_several_things |= strcmp(first, other) != 0;
    row->thing_length = row->has_several_things ? shared : row->thing_length;
}

static size_t row_for(struct survey *survey, uint32_t thing, uint32_t stack)
{
    const uint32_t function = function_of(survey, stack);
    const uint32_t caller =
        tells_little(survey->profile, thing, function) ? caller_of(survey, stack) : 0;
    const uint64_t key = TALLY_KEY(key_of_thing(survey->profile, thing), function, caller);
    if (!idmap_get(&survey->rows, key)) {
        VEC_PUSH(&survey->answers->rows,
                 {.thing = thing,
                  .thing_length = strlen(profile_text(survey->profile, thing)),
                  .function = function,
                  .caller = caller});
        idmap_put(&survey->rows, key, survey->answers->rows.count);
    }
    return idmap_get(&survey->rows, key) - 1;
}

static void add_wait(struct survey *survey, struct overlap wait, uint64_t time)
{
    const struct sample_place *samples = survey->profile->samples.items;
    const struct awaited awaited = timeline_awaited(&survey->timeline, wait.span->sample);
    const size_t index = row_for(survey, awaited.thing, samples[wait.span->sample].stack);
    struct wait_answer *row = &survey->answers->rows.items[index];
    add_thing(row, survey->profile, awaited.thing);
    row->time += time;
    row->is_held = awaited.is_lock;
    const uint64_t member = idmap_pair((uint32_t)index, wait.life->thread);
    row->thread_count += !awaited.task_count && !idmap_get(&survey->members, member);
    row->is_of_tasks = awaited.task_count;
    idmap_put(&survey->members, member, true);
    AUTO_VEC overlap_vec overlaps = {0};
    find_culprits(&survey->timeline, wait, &overlaps);
    uint64_t covered = 0;
    VEC_FOR (each, &overlaps)
        covered += each->end - each->start;
    /* Samples leave gaps in the holder's time, which is taken to have been like the rest. */
    const double scale = (double)time / (double)MAX(covered, UINT64_C(1));
    VEC_FOR (each, &overlaps)
        add_blame(survey, (struct blamed){index, samples[each->span->sample].thread,
                                          function_of(survey, samples[each->span->sample].stack),
                                          (uint64_t)(scale * (double)(each->end - each->start))});
}

/* Threads of one name count as one: first the name is chosen, and then its function. */
static void choose_holders(struct survey *survey)
{
    const struct profile_thread *threads = survey->profile->threads.items;
    CLEANUP(idmap_deinit) struct idmap totals = {0};
    VEC_FOR (each, &survey->blamed) {
        const uint64_t key = TALLY_KEY(each->row, threads[each->thread].name);
        const uint64_t total = idmap_get(&totals, key) + each->time;
        idmap_put(&totals, key, total);
        struct wait_answer *row = &survey->answers->rows.items[each->row];
        row->holder = total > row->holder_time ? each->thread : row->holder;
        row->holder_time = MAX(row->holder_time, total);
    }
    VEC_FOR (each, &survey->blamed) {
        struct wait_answer *row = &survey->answers->rows.items[each->row];
        if (threads[each->thread].name != threads[row->holder].name ||
            each->time <= row->holder_function_time)
            continue;
        row->holder_function = each->function;
        row->holder_function_time = each->time;
    }
}

static int compare_rows(const void *a, const void *b, void *context __attribute__((unused)))
{
    const struct wait_answer *left = a, *right = b;
    return COMPARE(right->time, left->time);
}

static void add_life(struct survey *survey, const struct life *life,
                     const struct selector *selector, bool idles)
{
    const struct profile *profile = survey->profile;
    const size_t wait = profile_value_with_role(profile, VALUE_WAIT);
    uint64_t idle_time = 0;
    VEC_FOR (span, &life->spans) {
        const struct awaited awaited = timeline_awaited(&survey->timeline, span->sample);
        const int64_t time = selector_value(selector, profile, span->sample, wait);
        if (time <= 0 || !awaited.thing)
            continue;
        const bool is_idle_loop =
            survey->loop_idles && survey->loop_idles[profile->samples.items[span->sample].stack];
        if ((idles || is_idle_loop) && is_wait_for_work(profile, awaited))
            idle_time += (uint64_t)time;
        else
            add_wait(survey,
                     (struct overlap){life, span, MAX(span->start, selector->from),
                                      MIN(span->end, selector->to)},
                     (uint64_t)time);
    }
    survey->answers->idle_time += idle_time;
    survey->answers->idle_threads += idle_time > 0;
}

static bool has_suspended_tasks(const struct timeline *timeline)
{
    return timeline->lives.count && VEC_LAST(&timeline->lives).is_of_tasks;
}

static void add_lives(struct survey *survey, const struct selection *selection)
{
    struct selection whole_threads = *selection;
    whole_threads.idle_tids = NULL;
    CLEANUP(selector_deinit) struct selector selector = {0};
    struct error *error = selector_init(&selector, survey->profile, &whole_threads);
    if (error) { /* whoever applies the selection says so */
        error_destroy(error);
        return;
    }
    if (!selection_asks_for_idle(selection))
        find_idle_threads(&survey->timeline, &survey->answers->idle_tids);
    if (!selection_asks_for_idle(selection) && has_suspended_tasks(&survey->timeline)) {
        survey->loop_idles = find_idle_loop_stacks(survey->profile);
        VEC_PUSH(&survey->answers->idle_tids, IDLE_LOOPS);
    }
    CLEANUP(idmap_deinit) struct idmap idle = {0};
    VEC_FOR (tid, &survey->answers->idle_tids)
        idmap_put(&idle, *tid, true);
    VEC_FOR (life, &survey->timeline.lives)
        add_life(survey, life, &selector, idmap_get(&idle, life->tid));
}

void wait_answers_find(struct wait_answers *answers, const struct profile *profile,
                       const struct selection *selection)
{
    *answers = (struct wait_answers){0};
    if (!profile->timed || profile_value_with_role(profile, VALUE_WALL) == NO_VALUE ||
        !profile_has_waits(profile) || !profile->attributes.count)
        return;
    struct survey survey = {.profile = profile, .answers = answers};
    timeline_init(&survey.timeline, profile);
    note_callers(&survey);
    add_lives(&survey, selection);
    choose_holders(&survey);
    VEC_SORT(&answers->rows, compare_rows, NULL);
    timeline_deinit(&survey.timeline);
    idmap_deinit(&survey.callers);
    idmap_deinit(&survey.functions);
    idmap_deinit(&survey.named_callers);
    idmap_deinit(&survey.rows);
    idmap_deinit(&survey.members);
    idmap_deinit(&survey.blamed_numbers);
    VEC_FREE(&survey.blamed);
    free(survey.loop_idles);
}

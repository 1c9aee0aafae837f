#include "report/query/waits/dump.h"

#include "format/base/text.h"
#include "format/event/language.h"
#include "format/event/wait_keys.h"
#include "format/profile/frame_name.h"
#include "report/query/waits/tasks.h"

void dump_deinit(struct dump *dump)
{
    VEC_FREE(&dump->threads);
    VEC_FREE(&dump->tasks);
    VEC_FREE(&dump->deadlocks);
}

static const char *state_by_letter(char letter, const char *otherwise)
{
    switch (letter) {
    case 'T':
    case 't':
        return "stopped";
    case 'D':
        return "in uninterruptible sleep";
    case 'Z':
    case 'X':
        return "ended";
    default:
        return otherwise;
    }
}

static const struct profile_function *leaf_of(const struct profile *profile, uint32_t stack)
{
    const struct profile_location *location =
        &profile->locations.items[profile->stacks.items[stack].location];
    return &profile->functions.items[profile_frames(profile, location)->function];
}

static void take_sample(const struct profile *profile, size_t sample, struct dumped *dumped)
{
    dumped->stack = profile->samples.items[sample].stack;
    dumped->awaited = awaited_in_set(profile, profile_attributes_of(profile, sample));
    dumped->state = "running";
    if (!profile_is_wait_marker(profile, leaf_of(profile, dumped->stack)))
        return;
    dumped->state =
        strcmp(profile_text(profile, leaf_of(profile, dumped->stack)->name), RUNNABLE_FRAME) == 0
            ? "runnable"
            : state_by_letter(dumped->report.state, "blocked");
    /* A goroutine's reason is a marker too. */
    while (profile->stacks.items[dumped->stack].parent &&
           leaf_of(profile, dumped->stack)->kind == FUNCTION_MARKER)
        dumped->stack = profile->stacks.items[dumped->stack].parent;
}

static struct dumped *thread_in(const struct dump *dump, const struct idmap *numbers, uint32_t tid)
{
    return idmap_get(numbers, tid) ? &dump->threads.items[idmap_get(numbers, tid) - 1] : NULL;
}

static void take_samples(struct dump *dump, struct profile *profile, const struct idmap *numbers)
{
    VEC_FOR (each, &profile->threads)
        if (thread_in(dump, numbers, each->tid))
            thread_in(dump, numbers, each->tid)->name = each->name;
    for (size_t i = 0; i < profile->samples.count; i++) {
        struct dumped *thread =
            thread_in(dump, numbers, profile->threads.items[profile->samples.items[i].thread].tid);
        if (thread && profile_suspended_tasks(profile, profile_attributes_of(profile, i))) {
            AUTO_FREE char *name = task_title(profile, i);
            VEC_PUSH(&dump->tasks,
                     {.report = {.pid = thread->report.pid, .tid = thread->report.tid},
                      .name = profile_string(profile, name)});
            take_sample(profile, i, &VEC_LAST(&dump->tasks));
        } else if (thread) {
            take_sample(profile, i, thread);
        }
    }
}

/* Any thread of a process can let go of its file locks and pipes, so it must have only one. */
static void find_holders(struct dump *dump, const struct idmap *numbers)
{
    CLEANUP(idmap_deinit) struct idmap sizes = {0};
    VEC_FOR (thread, &dump->threads)
        idmap_put(&sizes, thread->report.pid, idmap_get(&sizes, thread->report.pid) + 1);
    VEC_FOR (thread, &dump->threads) {
        const struct awaited *awaited = &thread->awaited;
        thread->holder = thread_in(
            dump, numbers,
            awaited->tid || idmap_get(&sizes, awaited->pid) != 1 ? awaited->tid : awaited->pid);
    }
}

/* A thread that wants an interpreter's lock wakes now and then, only to ask for it again. */
static bool is_stuck(const struct profile *profile, const struct dumped *thread)
{
    static const char *const things[] = {THING_THREAD, THING_CHILD, THING_FULL_PIPE,
                                         THING_EMPTY_PIPE, NULL};
    const char *thing = profile_text(profile, thread->awaited.thing);
    if (!thread->holder)
        return false;
    return strcmp(thing, THING_INTERPRETER_LOCK) == 0
               ? thread->holder->report.stood_still
               : thread->report.stood_still &&
                     (thread->awaited.is_lock || text_starts_with_any(thing, things));
}

/* Each thread waits for at most one other, so a walk that meets its own trail has found a cycle. */
static void find_deadlocks(struct dump *dump)
{
    const struct dumped *first = dump->threads.items;
    AUTO_FREE const struct dumped **trails = NEW_ARRAY(const struct dumped *, dump->threads.count);
    VEC_FOR (start, &dump->threads) {
        const struct dumped *at = start;
        for (; !trails[at - first] && is_stuck(dump->profile, at); at = at->holder)
            trails[at - first] = start;
        if (trails[at - first] == start)
            VEC_PUSH(&dump->deadlocks, at);
    }
}

static int compare_tasks(const void *a, const void *b, void *context __attribute__((unused)))
{
    const struct dumped *left = a, *right = b;
    return left->awaited.task_count != right->awaited.task_count
               ? COMPARE(right->awaited.task_count, left->awaited.task_count)
               : COMPARE(left->stack, right->stack);
}

void dump_init(struct dump *dump, struct profile *profile, const thread_report_vec *threads)
{
    *dump = (struct dump){.profile = profile};
    CLEANUP(idmap_deinit) struct idmap numbers = {0};
    VEC_FOR (report, threads) {
        VEC_PUSH(&dump->threads,
                 {.report = *report,
                  .state = state_by_letter(report->state,
                                           report->state == 'R' ? "runnable" : "blocked")});
        idmap_put(&numbers, report->tid, dump->threads.count);
    }
    take_samples(dump, profile, &numbers);
    find_holders(dump, &numbers);
    find_deadlocks(dump);
    VEC_SORT(&dump->tasks, compare_tasks, NULL);
}

void dump_list_frames(const struct profile *profile, uint32_t stack, dumped_frame_vec *frames)
{
    size_t variables = 0;
    for (; stack; stack = profile->stacks.items[stack].parent) {
        const struct profile_location *location =
            &profile->locations.items[profile->stacks.items[stack].location];
        const bool is_variable =
            strcmp(module_name(profile, location->module), language_of_variables.module) == 0;
        /* A frame's variables come before it, and the last of them first. */
        for (size_t i = location->frame_count; i-- > 0;) {
            const size_t at = frames->count - variables;
            VEC_SPLICE(frames, at, 0, 1);
            frames->items[at] = (struct dumped_frame){profile_frames(profile, location)[i],
                                                      is_variable ? 0 : variables};
            variables = is_variable ? variables + 1 : 0;
        }
    }
}

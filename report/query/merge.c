#include "report/query/merge.h"

#include "format/base/buf.h"
#include "format/base/clock.h"
#include "format/event/event.h"
#include "format/profile/attributes.h"
#include "format/profile/heap.h"
#include "format/profile/processes.h"
#include "format/profile/stack_copier.h"
#include "format/profile/values.h"
#include "report/query/identity/namesakes.h"
#include "report/query/levels.h"
#include "report/query/mine/packages.h"
#include "report/query/owners/labels.h"
#include "report/query/waits/tracing.h"

struct merger {
    struct profile *to;
    const struct profile *from;
    struct stack_copier copier;
    struct selector selector;
    const struct selection *selection;
    uint32_t *threads;                   /* by thread in `from`; 0 until it is needed */
    struct idmap roots;                  /* by group_key */
    size_t values_from[MAX_VALUE_TYPES]; /* by value in `to`: the one in `from`, or NO_VALUE */
    struct idmap stale_levels;           /* pids */
    uint64_t time_shift;
};

static void merger_deinit(struct merger *merger)
{
    stack_copier_deinit(&merger->copier);
    selector_deinit(&merger->selector);
    free(merger->threads);
    idmap_deinit(&merger->roots);
    idmap_deinit(&merger->stale_levels);
}

static void copy_modules(struct merger *merger)
{
    for (uint32_t i = 1; i < merger->from->modules.count; i++) {
        const struct profile_module *from = &merger->from->modules.items[i];
        const uint32_t id = copy_module(&merger->copier, i);
        struct profile_module *to = &merger->to->modules.items[id];
        to->advice = from->advice ? copy_string(&merger->copier, from->advice) : to->advice;
        to->unnamed_samples += from->unnamed_samples;
        to->truncated_samples += from->truncated_samples;
    }
}

/* Samples with the same key are of the same group. */
static uint64_t group_key(const struct profile *profile, size_t sample, enum grouping grouping)
{
    const uint32_t set = profile_attributes_of(profile, sample);
    switch (grouping) {
    case GROUP_BY_LABEL:
        return set;
    case GROUP_BY_TASK:
        return idmap_pair(set, profile->samples.items[sample].stack);
    case GROUP_BY_CPU:
        return profile_cpu_of(profile, sample);
    default:
        return profile->samples.items[sample].thread;
    }
}

static uint32_t group_root(struct merger *merger, size_t sample)
{
    const struct selection *selection = merger->selection;
    if (selection->grouping == GROUP_NONE)
        return 0;
    const uint64_t key = group_key(merger->from, sample, selection->grouping);
    if (!idmap_get(&merger->roots, key)) {
        AUTO_FREE char *title =
            selection->grouping == GROUP_BY_LABEL
                ? label_title(merger->from, (uint32_t)key, selection->label)
                : group_title(merger->from, sample, selection->grouping, selection->groups_by_name);
        idmap_put(&merger->roots, key,
                  profile_stack(merger->to, 0, profile_marker(merger->to, title)));
    }
    return (uint32_t)idmap_get(&merger->roots, key);
}

static uint32_t merged_thread(struct merger *merger, uint32_t id)
{
    if (!merger->threads[id])
        merger->threads[id] = copy_thread(&merger->copier, id);
    return merger->threads[id];
}

static int64_t merged_value(const struct merger *merger, size_t sample, size_t value)
{
    if (merger->values_from[value] == NO_VALUE ||
        (merger->to->value_types[value].is_level &&
         idmap_get(&merger->stale_levels, pid_of_sample(merger->from, sample))))
        return 0;
    return selector_value(&merger->selector, merger->from, sample, merger->values_from[value]);
}

static void copy_samples(struct merger *merger)
{
    const bool has_heap = profile_has_heap(merger->to);
    for (size_t i = 0; i < merger->from->samples.count; i++) {
        const struct profile_sample from = profile_sample_at(merger->from, i);
        int64_t values[MAX_VALUE_TYPES];
        struct profile_block block = has_heap ? selector_block(&merger->selector, merger->from, i)
                                              : (struct profile_block){0};
        bool selected = block.bytes;
        for (size_t value = 0; value < merger->to->value_count; value++) {
            values[value] = merged_value(merger, i, value);
            selected |= values[value] != 0;
        }
        if (!selected)
            continue;
        const uint64_t time = block.bytes ? MAX(from.time, merger->selector.from) : from.time;
        struct profile_sample sample = {.time = MIN(time, merger->selector.to) + merger->time_shift,
                                        .thread = merged_thread(merger, from.thread)};
        const uint32_t root = group_root(merger, i);
        sample.stack = copy_stack(&merger->copier, root, from.stack);
        if (sample.stack == root && merger->selection->is_mine)
            sample.stack =
                profile_stack(merger->to, root, profile_marker(merger->to, NO_OWN_FRAME));
        const uint32_t attributes =
            copy_attribute_set(&merger->copier, profile_attributes_of(merger->from, i));
        profile_add_attributed_sample(merger->to, sample, attributes, values);
        profile_set_cpu(merger->to, profile_cpu_of(merger->from, i));
        block.end += merger->time_shift;
        profile_set_block(merger->to, block);
    }
}

/* Those without samples of their own still tell whose the others are. */
static void copy_ancestors(struct merger *merger)
{
    const struct profile *from = merger->from;
    AUTO_FREE bool *is_wanted = NEW_ARRAY(bool, from->processes.count);
    for (size_t i = 1; i < from->threads.count; i++)
        is_wanted[from->threads.items[i].process] |= merger->threads[i] != 0;
    processes_mark_ancestors(from, is_wanted);
    for (uint32_t i = 1; i < from->processes.count; i++)
        if (is_wanted[i])
            copy_process(&merger->copier, i);
}

static struct error *match_value_types(struct merger *merger)
{
    const struct profile *to = merger->to, *from = merger->from;
    size_t matched = 0;
    if (from->value_count == 1 && to->value_count == 1 && profile_value_scale(from, 0) > 1)
        profile_refine_value(merger->to, 0);
    for (size_t i = 0; i < to->value_count; i++) {
        for (size_t j = 0; j < from->value_count; j++) {
            const struct value_type type = {
                .name = copy_string(&merger->copier, from->value_types[j].name),
                .unit = copy_string(&merger->copier, from->value_types[j].unit)};
            if (type.name == to->value_types[i].name && type.unit == to->value_types[i].unit) {
                merger->values_from[i] = j;
                matched++;
                break;
            }
        }
    }
    if (matched == to->value_count && matched == from->value_count)
        return NULL;
    return error_new("it measures '%s' and the files before it '%s', so they cannot be merged",
                     profile_text(from, from->value_types[from->default_value].name),
                     profile_text(to, to->value_types[to->default_value].name));
}

static void note_other_paces(const struct merger *merger)
{
    for (size_t i = 0; i < merger->to->value_count; i++) {
        const struct value_type *to = &merger->to->value_types[i],
                                *from = &merger->from->value_types[merger->values_from[i]];
        if (to->role != VALUE_EVENT ||
            (to->frequency == from->frequency && to->period == from->period))
            continue;
        AUTO_FREE char *note = xasprintf("the files sampled %s at different rates; its counts are "
                                         "right, and the rate shown is the first one's",
                                         profile_text(merger->to, to->name));
        profile_add_note(merger->to, note);
    }
}

/* Merged samples share one timeline, which begins with the earliest profile. */
static void align_times(struct merger *merger)
{
    struct profile_origin *to = &merger->to->origin;
    const uint64_t start = merger->from->origin.unix_time;
    if (!start || !to->unix_time)
        return;
    if (start >= to->unix_time) {
        merger->time_shift = (start - to->unix_time) / MICROSECOND * MICROSECOND;
        return;
    }
    VEC_FOR (time, &merger->to->sample_times)
        *time += (to->unix_time - start) / MICROSECOND * MICROSECOND;
    VEC_FOR (block, &merger->to->blocks)
        block->end += block->bytes ? (to->unix_time - start) / MICROSECOND * MICROSECOND : 0;
    to->unix_time = start;
}

static struct error *merger_init(struct merger *merger, struct profile *to,
                                 const struct profile *from, const struct selection *selection)
{
    *merger = (struct merger){
        .to = to,
        .from = from,
        .selection = selection,
        .threads = NEW_ARRAY(uint32_t, from->threads.count),
    };
    stack_copier_init(&merger->copier, to, from);
    TRY(selector_init(&merger->selector, from, selection));
    merger->copier.frame_hidden = merger->selector.frame_hidden;
    return NULL;
}

static void merge_cpus(struct profile *to, const struct profile *from)
{
    const char *cpu = profile_text(from, from->origin.cpu);
    if (!*cpu || !to->origin.cpu || strcmp(cpu, profile_text(to, to->origin.cpu)) == 0)
        return;
    to->origin.cpu = profile_string(to, MIXED_CPUS);
    profile_add_note(to, "the files are from different kinds of CPU, whose times are added up");
}

static void add_quality(const struct merger *merger)
{
    struct profile *to = merger->to;
    const struct profile *from = merger->from;
    const struct selection *selection = merger->selection;
    struct quality added = from->quality;
    added.figures[QUALITY_UNSELECTED_WALL_TIME] =
        added.figures[QUALITY_WALL_TIME] - selection_wall_time(selection, from);
    added.figures[QUALITY_FILTERS] += selection_filters(selection);
    added.figures[QUALITY_MOST_RESIDENT] =
        excess(added.figures[QUALITY_MOST_RESIDENT], to->quality.figures[QUALITY_MOST_RESIDENT]);
    for (size_t i = 0; i < QUALITY_FIGURE_COUNT; i++)
        to->quality.figures[i] += added.figures[i];
    for (size_t value = 0; value < to->value_count; value++)
        for (size_t i = 0; i < PER_EVENT_FIGURE_COUNT; i++)
            to->quality.events[value][i] += added.events[merger->values_from[value]][i];
}

/* Births may be known only to a clock tick, so a child can seem older than its parent. */
static uint32_t first_pid(const struct profile *profile)
{
    CLEANUP(idmap_deinit) struct idmap sampled = {0};
    for (size_t i = 1; i < profile->threads.count; i++)
        idmap_put(&sampled, profile->processes.items[profile->threads.items[i].process].pid, true);
    CLEANUP(idmap_deinit) struct idmap children = {0};
    VEC_FOR (each, &profile->processes)
        if (each->parent_pid && idmap_get(&sampled, each->parent_pid))
            idmap_put(&children, each->pid, true);
    const struct profile_process *first = NULL;
    VEC_FOR (each, &profile->processes)
        if (each->pid && idmap_get(&sampled, each->pid) && !idmap_get(&children, each->pid) &&
            (!first || each->birth < first->birth))
            first = each;
    return first ? first->pid : 0;
}

/* Unless threads are chosen, the path ends with the process that the recording began with. */
static struct error *keep_critical_path(struct profile *profile, struct selection *selection)
{
    const bool chooses =
        selection->pids.count || selection->tids.count || selection->thread_names.count;
    struct selector selector;
    TRY(selector_init(&selector, profile, selection));
    const uint32_t first = first_pid(profile);
    for (size_t i = 0; i < profile->threads.count && !chooses; i++)
        selector.thread_kept[i] = profile->threads.items[i].tid == first;
    profile_keep_critical_path(profile, selector.thread_kept);
    selector_deinit(&selector);
    selection->pids = selection->tids = (u32_vec){0};
    selection->thread_names = (text_vec){0};
    profile->quality.figures[QUALITY_FILTERS]++;
    return NULL;
}

static struct error *merge_traced(struct profile *to, const struct profile *from,
                                  const struct selection *selection)
{
    const char *option = selection->blames ? "--blame" : "--critical-path";
    if (profile_value_with_role(from, VALUE_WALL) == NO_VALUE)
        return error_new("%s needs waiting time: record with --wall", option);
    if (profile_value_is_of_heap(from, from->default_value))
        return error_new("%s follows waiting time: add --value wall", option);
    if (!from->timed || from->origin.flags & RECORDED_WITHOUT_TIMES)
        return error_new("%s needs the times of samples, which this profile lacks", option);
    AUTO_PROFILE struct profile traced;
    profile_init(&traced, true);
    TRY(profile_merge(&traced, from, &(struct selection){0}));
    profile_add_namesakes(&traced, from);
    profile_drop_heap(&traced);
    struct selection rest = *selection;
    rest.blames = rest.keeps_critical_path = false;
    if (selection->keeps_critical_path)
        TRY(keep_critical_path(&traced, &rest));
    if (selection->blames)
        profile_blame(&traced);
    TRY(profile_merge(to, &traced, &rest));
    profile_add_namesakes(to, from);
    return NULL;
}

struct error *profile_merge(struct profile *to, const struct profile *from,
                            const struct selection *selection)
{
    if (selection->blames || selection->keeps_critical_path)
        return merge_traced(to, from, selection);
    CLEANUP(merger_deinit) struct merger merger;
    TRY(merger_init(&merger, to, from, selection));
    if (!to->value_count) {
        copy_description(&merger.copier);
        profile_settle_timing(to);
    }
    TRY(match_value_types(&merger));
    if (from->origin.frequency != to->origin.frequency && from->period != to->period)
        profile_add_note(to, "the files were sampled at different rates; times are right, and "
                             "folded counts of time are in the first one's periods");
    if (profile_knows_quality(to) && profile_knows_quality(from))
        note_other_paces(&merger);
    if (profile_knows_quality(to) && profile_knows_quality(from) &&
        profile_has_kernel_time(to) != profile_has_kernel_time(from))
        profile_add_note(to, "only some of the files sampled the kernel, so its share is too low");
    merge_cpus(to, from);
    to->origin.flags |= from->origin.flags & RECORDED_WITHOUT_TIMES;
    levels_settle(to, from, &merger.stale_levels);
    align_times(&merger);
    copy_modules(&merger);
    copy_samples(&merger);
    copy_ancestors(&merger);
    if (!selection_takes_all(selection))
        profile_add_namesakes(to, from);
    if (profile_knows_quality(to) && !profile_knows_quality(from))
        profile_add_note(to, "the figures above leave out the files in pprof or folded form, which "
                             "do not give them");
    else
        add_quality(&merger);
    VEC_FOR (note, &from->notes)
        profile_add_note(to, profile_text(from, *note));
    return NULL;
}

void profile_merge_as(struct profile *to, const struct profile *from, size_t value)
{
    const struct selection all = {0};
    CLEANUP(merger_deinit) struct merger merger;
    error_destroy(merger_init(&merger, to, from, &all)); /* it has no patterns */
    for (size_t i = 0; i < to->value_count; i++)
        merger.values_from[i] = i == value ? from->default_value : NO_VALUE;
    copy_modules(&merger);
    copy_samples(&merger);
    profile_add_namesakes(to, from);
}

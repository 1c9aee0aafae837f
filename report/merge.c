#include "report/merge.h"

#include "format/base/buf.h"
#include "format/base/clock.h"
#include "format/event.h"

/* A location all of whose frames are hidden. */
#define DROPPED UINT32_MAX
#define NO_SOURCE SIZE_MAX

/* The arrays give, by index in `from`, the index in `to`, or 0 until that is needed. */
struct merger {
    struct profile *to;
    const struct profile *from;
    struct selector selector;
    enum grouping grouping;
    uint32_t *modules, *locations, *processes, *threads, *thread_roots;
    struct idmap stacks; /* by the root that it hangs from, and the stack */
    u32_vec pending;
    size_t value_sources[MAX_VALUE_TYPES]; /* NO_SOURCE for zero */
    uint64_t time_shift;
};

static void merger_deinit(struct merger *merger)
{
    selector_deinit(&merger->selector);
    free(merger->modules);
    free(merger->locations);
    free(merger->processes);
    free(merger->threads);
    free(merger->thread_roots);
    idmap_deinit(&merger->stacks);
    VEC_FREE(&merger->pending);
}

static uint32_t copy_string(struct merger *merger, uint32_t string)
{
    return profile_string(merger->to, profile_text(merger->from, string));
}

static void copy_modules(struct merger *merger)
{
    for (size_t i = 1; i < merger->from->modules.count; i++) {
        const struct profile_module *from = &merger->from->modules.items[i];
        merger->modules[i] = profile_module(merger->to, profile_text(merger->from, from->path),
                                            profile_text(merger->from, from->build_id));
        struct profile_module *to = &merger->to->modules.items[merger->modules[i]];
        to->advice = from->advice ? copy_string(merger, from->advice) : to->advice;
        to->load_address = from->load_address;
        to->file_size = from->file_size;
        to->file_mtime = from->file_mtime;
        to->unnamed_samples += from->unnamed_samples;
        to->truncated_samples += from->truncated_samples;
    }
}

static uint32_t copy_function(struct merger *merger, uint32_t id)
{
    struct profile_function function = merger->from->functions.items[id];
    function.name = copy_string(merger, function.name);
    function.system_name = copy_string(merger, function.system_name);
    function.file = copy_string(merger, function.file);
    function.module = merger->modules[function.module];
    return profile_function(merger->to, &function);
}

static uint32_t copy_location(struct merger *merger, uint32_t id)
{
    if (merger->locations[id])
        return merger->locations[id];
    const struct profile_location *location = &merger->from->locations.items[id];
    AUTO_VEC VEC(struct profile_frame) frames = {0};
    for (uint32_t i = location->first_frame; i < location->first_frame + location->frame_count;
         i++) {
        const struct profile_frame *frame = &merger->from->frames.items[i];
        if (!merger->selector.frame_hidden[i])
            VEC_PUSH(&frames, {copy_function(merger, frame->function), frame->line});
    }
    return merger->locations[id] =
               !frames.count ? DROPPED
                             : profile_location(merger->to, merger->modules[location->module],
                                                location->file_offset, frames.items, frames.count);
}

static uint32_t copy_stack(struct merger *merger, uint32_t root, uint32_t id)
{
    uintptr_t known = 0; /* one more than the copy of `id` */
    for (; id && !(known = idmap_get(&merger->stacks, idmap_pair(root, id)));
         id = merger->from->stacks.items[id].parent)
        VEC_PUSH(&merger->pending, id);
    uint32_t stack = known ? (uint32_t)known - 1 : root;
    while (merger->pending.count) {
        id = merger->pending.items[--merger->pending.count];
        const uint32_t location = copy_location(merger, merger->from->stacks.items[id].location);
        if (location != DROPPED)
            stack = profile_stack(merger->to, stack, location);
        idmap_put(&merger->stacks, idmap_pair(root, id), (uintptr_t)stack + 1);
    }
    return stack;
}

static uint32_t group_root(struct merger *merger, const struct profile_thread *thread)
{
    if (merger->grouping == GROUP_NONE)
        return 0;
    const struct profile_process *process = &merger->from->processes.items[thread->process];
    const bool by_thread = merger->grouping == GROUP_BY_THREAD;
    const uint32_t name = by_thread ? thread->name : process->name;
    AUTO_FREE char *label =
        xasprintf("%s (%s %u)", name ? profile_text(merger->from, name) : "[unknown]",
                  by_thread ? "tid" : "pid", by_thread ? thread->tid : process->pid);
    return profile_stack(merger->to, 0, profile_marker(merger->to, label));
}

static uint32_t copy_thread(struct merger *merger, uint32_t id)
{
    if (merger->threads[id])
        return merger->threads[id];
    const struct profile_thread *thread = &merger->from->threads.items[id];
    const struct profile_process *process = &merger->from->processes.items[thread->process];
    uint32_t *copied = &merger->processes[thread->process];
    if (!*copied)
        *copied = profile_add_process(merger->to, process->pid, copy_string(merger, process->name));
    merger->thread_roots[id] = group_root(merger, thread);
    return merger->threads[id] = profile_add_thread(merger->to, *copied, thread->tid,
                                                    copy_string(merger, thread->name));
}

static void copy_samples(struct merger *merger)
{
    for (size_t i = 0; i < merger->from->samples.count; i++) {
        const struct profile_sample *from = &merger->from->samples.items[i];
        int64_t values[MAX_VALUE_TYPES];
        bool selected = false;
        for (size_t value = 0; value < merger->to->value_count; value++) {
            const size_t source = merger->value_sources[value];
            values[value] = source == NO_SOURCE
                                ? 0
                                : selector_value(&merger->selector, merger->from, i, source);
            selected |= values[value] != 0;
        }
        if (!selected)
            continue;
        struct profile_sample sample = {.time = MIN(from->time, merger->selector.to) +
                                                merger->time_shift,
                                        .thread = copy_thread(merger, from->thread)};
        sample.stack = copy_stack(merger, merger->thread_roots[from->thread], from->stack);

        profile_add_sample(merger->to, sample, values);
    }
}

static struct value_type copy_value_type(struct merger *merger, struct value_type type)
{
    return (struct value_type){copy_string(merger, type.name), copy_string(merger, type.unit)};
}

static void adopt_description(struct merger *merger)
{
    struct profile *to = merger->to;
    const struct profile *from = merger->from;
    to->value_count = from->value_count;
    for (size_t i = 0; i < from->value_count; i++)
        to->value_types[i] = copy_value_type(merger, from->value_types[i]);
    to->default_value = from->default_value;
    to->period_type = copy_value_type(merger, from->period_type);
    to->period = from->period;
    to->origin = from->origin;
    uint32_t *const strings[] = {&to->origin.command,        &to->origin.sampler,
                                 &to->origin.event_name,     &to->origin.cpu,
                                 &to->origin.kernel_release, &to->origin.sprof_version};
    for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
        *strings[i] = copy_string(merger, *strings[i]);
}

static struct error *match_value_types(struct merger *merger)
{
    const struct profile *to = merger->to, *from = merger->from;
    size_t matched = 0;
    if (from->value_count == 1 && to->value_count == 1 && profile_value_scale(from, 0) > 1)
        profile_refine_value(merger->to, 0);
    for (size_t i = 0; i < to->value_count; i++) {
        for (size_t j = 0; j < from->value_count; j++) {
            const struct value_type type = copy_value_type(merger, from->value_types[j]);
            if (type.name == to->value_types[i].name && type.unit == to->value_types[i].unit) {
                merger->value_sources[i] = j;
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
    VEC_FOR (sample, &merger->to->samples)
        sample->time += merger->to->timed ? (to->unix_time - start) / MICROSECOND * MICROSECOND : 0;
    to->unix_time = start;
}

static struct error *merger_init(struct merger *merger, struct profile *to,
                                 const struct profile *from, const struct selection *selection)
{
    *merger = (struct merger){
        .to = to,
        .from = from,
        .grouping = selection->grouping,
        .modules = NEW_ARRAY(uint32_t, from->modules.count),
        .locations = NEW_ARRAY(uint32_t, from->locations.count),
        .processes = NEW_ARRAY(uint32_t, from->processes.count),
        .threads = NEW_ARRAY(uint32_t, from->threads.count),
        .thread_roots = NEW_ARRAY(uint32_t, from->threads.count),
    };
    return selector_init(&merger->selector, from, selection);
}

struct error *profile_merge(struct profile *to, const struct profile *from,
                            const struct selection *selection)
{
    CLEANUP(merger_deinit) struct merger merger;
    TRY(merger_init(&merger, to, from, selection));
    if (!to->value_count)
        adopt_description(&merger);
    TRY(match_value_types(&merger));
    if (from->origin.frequency != to->origin.frequency)
        profile_add_note(to, "the files were sampled at different rates; times are right, and "
                             "counts are in the first one's periods");
    to->origin.flags |= from->origin.flags & RECORDED_WITHOUT_TIMES;
    align_times(&merger);
    copy_modules(&merger);
    copy_samples(&merger);
    for (size_t i = 0; i < QUALITY_FIGURE_COUNT; i++)
        to->quality.figures[i] += from->quality.figures[i];
    VEC_FOR (note, &from->notes)
        profile_add_note(to, profile_text(from, *note));
    return NULL;
}

void profile_merge_as(struct profile *to, const struct profile *from, size_t value)
{
    CLEANUP(merger_deinit) struct merger merger;
    error_destroy(merger_init(&merger, to, from, &(struct selection){0})); /* it has no patterns */
    for (size_t i = 0; i < to->value_count; i++)
        merger.value_sources[i] = i == value ? from->default_value : NO_SOURCE;
    copy_modules(&merger);
    copy_samples(&merger);
}

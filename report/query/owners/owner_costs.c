#include "report/query/owners/owner_costs.h"

#include "format/profile/attributes.h"
#include "format/profile/events.h"
#include "format/profile/stack_copier.h"
#include "report/query/owners/labels.h"
#include "report/query/owners/short_commands.h"
#include "report/query/runs.h"
#include "report/query/tally.h"

#define COMMAND_WIDTH 56

/* The name of each thread's owner; NULL for a thread without samples. For the caller to free. */
static const char **name_threads(const struct profile *profile, enum grouping grouping,
                                 struct strtab *names)
{
    const char **by_thread = NEW_ARRAY(const char *, profile->threads.count);
    CLEANUP(short_commands_deinit) struct short_commands commands = {0};
    if (grouping == GROUP_BY_PROCESS)
        short_commands_init(&commands, profile, COMMAND_WIDTH);
    for (size_t i = 0; i < profile->samples.count; i++) {
        const uint32_t id = profile->samples.items[i].thread;
        const struct profile_thread *thread = &profile->threads.items[id];
        if (by_thread[id])
            continue;
        AUTO_FREE char *name =
            grouping == GROUP_BY_PROCESS ? xstrdup(short_command_of(&commands, thread->process))
            : grouping == GROUP_BY_THREAD
                ? xstrdup(thread->name ? profile_text(profile, thread->name) : UNKNOWN_FRAME)
                : group_title(profile, i, grouping, true);
        by_thread[id] = strtab_keep(names, name);
    }
    return by_thread;
}

/* A process that moves to another cgroup keeps its row. */
static uint64_t key_of(const struct profile *profile, const struct profile_thread *thread,
                       enum grouping grouping, const char *name)
{
    const struct profile_process *process = &profile->processes.items[thread->process];
    if (grouping == GROUP_BY_PROCESS)
        return TALLY_KEY(process->pid, process->name, process->start);
    if (grouping == GROUP_BY_THREAD)
        return TALLY_KEY(process->pid, process->birth, thread->tid, thread->name);
    return hash_text(name);
}

/* The row of each thread, from 1. For the caller to free. */
static size_t *add_rows(struct owners *owners, const struct profile *profile,
                        enum grouping grouping)
{
    AUTO_FREE const char **names = name_threads(profile, grouping, &owners->names);
    size_t *row_of_thread = NEW_ARRAY(size_t, profile->threads.count);
    CLEANUP(idmap_deinit) struct idmap rows = {0};
    CLEANUP(idmap_deinit) struct idmap members = {0};
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        if (!names[i])
            continue;
        const struct profile_thread *thread = &profile->threads.items[i];
        const struct profile_process *process = &profile->processes.items[thread->process];
        const uint64_t key = key_of(profile, thread, grouping, names[i]);
        if (!idmap_get(&rows, key)) {
            VEC_EXTEND_TO(&owners->rows, owners->rows.count + 1);
            idmap_put(&rows, key, owners->rows.count);
        }
        row_of_thread[i] = idmap_get(&rows, key);
        struct owner *row = &owners->rows.items[row_of_thread[i] - 1];
        const uint64_t member = TALLY_KEY(key, process->pid, process->birth);
        row->process_count += !idmap_get(&members, member);
        idmap_put(&members, member, true);
        if (process->end < row->end)
            continue;
        row->name = names[i];
        row->thread = i;
        row->process = thread->process;
        row->end = process->end;
    }
    return row_of_thread;
}

/* The title of each set of attributes that a sample has. For the caller to free. */
static const char **name_sets(const struct profile *profile, const char *key, struct strtab *names)
{
    const char **by_set = NEW_ARRAY(const char *, profile->attribute_sets.count);
    for (size_t i = 0; i < profile->samples.count; i++) {
        const uint32_t set = profile_attributes_of(profile, i);
        if (by_set[set])
            continue;
        AUTO_FREE char *name = label_title(profile, set, key);
        by_set[set] = strtab_keep(names, name);
    }
    return by_set;
}

/* The row of each set of attributes, from 1. For the caller to free. */
static size_t *add_label_rows(struct owners *owners, const struct profile *profile, const char *key)
{
    AUTO_FREE const char **names = name_sets(profile, key, &owners->names);
    size_t *row_of_set = NEW_ARRAY(size_t, profile->attribute_sets.count);
    CLEANUP(idmap_deinit) struct idmap rows = {0};
    for (uint32_t set = 0; set < profile->attribute_sets.count; set++) {
        if (!names[set])
            continue;
        const uint32_t name = strtab_intern(&owners->names, names[set]);
        if (!idmap_get(&rows, name)) {
            VEC_PUSH(&owners->rows, {.name = names[set]});
            idmap_put(&rows, name, owners->rows.count);
        }
        row_of_set[set] = idmap_get(&rows, name);
    }
    return row_of_set;
}

/* What a sample's owner follows from: its attributes, or its thread. */
static uint32_t bearer_of(const struct profile *profile, size_t sample, enum grouping grouping)
{
    return grouping == GROUP_BY_LABEL ? profile_attributes_of(profile, sample)
                                      : profile->samples.items[sample].thread;
}

static int compare_owners(const void *a, const void *b, void *context __attribute__((unused)))
{
    const struct owner *left = a, *right = b;
    int order = COMPARE(right->cost, left->cost);
    order = order ? order : strcmp(left->name, right->name);
    return order ? order : COMPARE(left->thread, right->thread);
}

static bool has_any_event(const struct profile *profile, const struct owner *row)
{
    for (size_t value = 0; value < profile->value_count; value++)
        if (row->amounts[value] && profile_value_is_event(profile, value))
            return profile_has_several_events(profile);
    return false;
}

void owners_init(struct owners *owners, const struct profile *profile, enum grouping grouping,
                 const char *label, size_t value)
{
    *owners = (struct owners){0};
    AUTO_FREE size_t *row_of_bearer = grouping == GROUP_BY_LABEL
                                          ? add_label_rows(owners, profile, label)
                                          : add_rows(owners, profile, grouping);
    for (size_t i = 0; i < profile->samples.count; i++) {
        const int64_t *values = profile_values(profile, i);
        struct owner *row = &owners->rows.items[row_of_bearer[bearer_of(profile, i, grouping)] - 1];
        row->cost = value_add(row->cost, values[value]);
        for (size_t each = 0; each < profile->value_count; each++)
            row->amounts[each] = value_add(row->amounts[each], values[each]);
        owners->total = value_add(owners->total, values[value]);
    }
    size_t kept = 0;
    VEC_FOR (row, &owners->rows)
        if (row->cost || has_any_event(profile, row) ||
            grouping == GROUP_BY_PROCESS) /* one that only waits still has a lifetime */
            owners->rows.items[kept++] = *row;
    owners->rows.count = kept;
    VEC_SORT(&owners->rows, compare_owners, NULL);
}

void owners_deinit(struct owners *owners)
{
    VEC_FREE(&owners->rows);
    strtab_deinit(&owners->names);
}

void profile_of_owners(struct profile *to, const struct profile *from, enum grouping grouping,
                       const char *label)
{
    CLEANUP(stack_copier_deinit) struct stack_copier copier;
    stack_copier_init(&copier, to, from);
    copy_description(&copier);
    to->quality = from->quality;
    CLEANUP(strtab_deinit) struct strtab texts = {0};
    AUTO_FREE const char **names = grouping == GROUP_BY_LABEL
                                       ? name_sets(from, label, &texts)
                                       : name_threads(from, grouping, &texts);
    AUTO_FREE uint32_t *stacks =
        NEW_ARRAY(uint32_t, MAX(from->threads.count, from->attribute_sets.count));
    for (size_t i = 0; i < from->samples.count; i++) {
        const uint32_t bearer = bearer_of(from, i, grouping);
        if (!stacks[bearer])
            stacks[bearer] = profile_stack(to, 0, profile_marker(to, names[bearer]));
        const size_t run = profile_run_of(from, i);
        AUTO_VEC profile_attribute_vec items = {0};
        if (run)
            VEC_PUSH(&items, profile_run_attribute(to, run));
        profile_add_attributed_sample(to, (struct profile_sample){.stack = stacks[bearer]},
                                      profile_attribute_set(to, &items), profile_values(from, i));
    }
}

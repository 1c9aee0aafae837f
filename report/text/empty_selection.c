#include "report/text/empty_selection.h"

#include "format/base/units.h"
#include "format/profile/frame_name.h"
#include "report/query/costs.h"

#define MAX_LISTED 8

static void note_list(struct profile *profile, const char *kind, const struct strtab *names)
{
    AUTO_BUF struct buf note = {0};
    buf_printf(&note, "its %s are", kind);
    for (uint32_t i = 1; i < strtab_count(names) && i <= MAX_LISTED; i++)
        buf_printf(&note, "%s %.60s", i > 1 ? "," : "", strtab_text(names, i));
    if (strtab_count(names) > MAX_LISTED + 1)
        buf_printf(&note, " and %zu more", strtab_count(names) - MAX_LISTED - 1);
    profile_add_note(profile, buf_text(&note));
}

static void note_owners(struct profile *empty, const struct profile *whole, bool of_threads)
{
    CLEANUP(strtab_deinit) struct strtab names = {0};
    AUTO_FREE bool *is_listed = NEW_ARRAY(bool, whole->threads.count);
    VEC_FOR (sample, &whole->samples) {
        if (is_listed[sample->thread])
            continue;
        is_listed[sample->thread] = true;
        const struct profile_thread *thread = &whole->threads.items[sample->thread];
        const struct profile_process *process = &whole->processes.items[thread->process];
        AUTO_FREE char *title =
            of_threads ? thread_title(whole, thread)
                       : xasprintf("%s (pid %u)", profile_text(whole, process->name), process->pid);
        strtab_intern(&names, title);
    }
    note_list(empty, of_threads ? "threads" : "processes", &names);
}

static void note_functions(struct profile *empty, const struct profile *whole)
{
    AUTO_CALLTREE struct calltree tree;
    calltree_init(&tree, whole, &(struct calltree_options){.key = KEY_FUNCTION});
    calltree_weigh(&tree, whole->default_value, NULL);
    AUTO_VEC cost_vec costs = {0};
    costs_by_frame_name(&tree, &costs);
    costs_sort(&tree, ORDER_SELF, &costs);
    CLEANUP(strtab_deinit) struct strtab names = {0};
    VEC_FOR (cost, &costs)
        strtab_intern(&names, tree.frame_names.items[cost->frame_name].text);
    note_list(empty, "dearest functions", &names);
}

void note_what_there_is(struct profile *empty, const struct profile *whole,
                        const struct selection *selection)
{
    if (selection->pids.count)
        note_owners(empty, whole, false);
    if (selection->tids.count || selection->thread_names.count)
        note_owners(empty, whole, true);
    if (selection->focus)
        note_functions(empty, whole);
    if (!selection_has_time(selection))
        return;
    uint64_t first = UINT64_MAX, last = 0;
    for (size_t i = 0; i < whole->samples.count; i++) {
        first = MIN(first, profile_time_of(whole, i));
        last = MAX(last, profile_time_of(whole, i));
    }
    AUTO_FREE char *note = xasprintf("its samples lie from %s to %s after its start",
                                     format_duration(first).text, format_duration(last).text);
    profile_add_note(empty, note);
}

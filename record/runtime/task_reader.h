/*
 * Lists the suspended tasks of processes while they run. That may take long, so it keeps its own
 * knowledge of each, and never makes a held thread wait for the table of runtimes.
 */
#pragma once

#include "record/runtime/runtimes.h"

/* For one thread of sprof. Zero it, and set the first three members. */
struct task_reader {
    struct runtimes *runtimes;
    bool reads_scripts;
    struct script_extras extras;
    struct task_list list;
    const char *note; /* that the last look has for the user, or NULL */

    /* Private. */
    struct idmap known; /* by pid and runtime */
    struct script_walk walk;
    struct script_thread thread;
};

void task_reader_deinit(struct task_reader *reader);

/*
 * Fills the list anew with one runtime's tasks. `moment` has the process, any live thread of it,
 * and the time. False if there is no such runtime, or its memory made no sense just now. Samples
 * that were made of the last list must have been queued.
 */
bool task_reader_look(struct task_reader *reader, const struct event *moment,
                      enum runtime_id runtime);

void task_reader_forget(struct task_reader *reader, uint32_t pid);

/* One bit for each runtime of the process that may have tasks. */
unsigned task_reader_runtimes(struct task_reader *reader, uint32_t pid);

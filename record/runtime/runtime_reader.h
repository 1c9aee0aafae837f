/* Asks a process's runtimes about a sample: where its stack lies, and what script frames it has. */
#pragma once

#include "record/runtime/runtime_ops.h"
#include "record/runtime/runtimes.h"

/* For one thread of sprof. Zero it, and set the first four members. */
struct runtime_reader {
    struct runtimes *runtimes;
    struct event_sink *sink; /* gets notes and the names of threads; it must not fail */
    bool reads_scripts;
    struct script_extras extras;
    struct attribute_list attributes;
    struct script_walk walks[MAX_SCRIPT_STACKS], label_walk;
    VEC(struct bridge) bridges;
};

void runtime_reader_deinit(struct runtime_reader *reader);

struct stack_hints runtime_reader_hints(struct runtime_reader *reader, const struct event *sample);

const struct runtime_ops *runtime_ops_for(const struct runtime_image *image);

/* Its runtime must have `create`. NULL for an unknown version. */
struct script_process *runtime_create_process(const struct loaded_runtime *loaded);

/* Whether sprof knows the version and the build. */
bool runtime_can_be_read(const struct runtime_image *image);

/* Whether the futex is that of an interpreter's lock. `holder` is 0 if that is not known. */
bool runtimes_find_lock_holder(struct runtimes *runtimes, uint32_t pid, uint32_t tid,
                               uint64_t futex, uint32_t *holder);

/* What the thread may have had, whether or not it had any just then. */
struct runtime_findings {
    bool frames, labels;
};

/*
 * Call it while the thread stands still, once its stack has been read, which gave `task_record`.
 * The frames and attributes borrow from the reader until its next use.
 */
struct runtime_findings runtime_reader_complete(struct runtime_reader *reader, struct event *sample,
                                                uint64_t task_record);

/* A scope that has been opened. Samplers ask it what to cover, and never look at its kind. */
#pragma once

#include "format/base/buf.h"
#include "format/base/strtab.h"
#include "record/target/jit_flags.h"
#include "record/target/ports/heap_port.h"
#include "record/target/roster.h"

struct target_task {
    uint32_t tid; /* 0 for all the threads of its process */
    int stat_fd;  /* -1 if it was found, and not named */
};

/* A process that the target begins with, all of it or some of its threads. */
struct target_process {
    uint32_t pid;
    VEC(struct target_task) tasks;
};

struct target {
    const struct scope *scope;
    VEC(struct target_process) processes;
    struct buf description; /* the command lines, or what the scope is */
    bool is_cpu_wide;       /* it is sampled on each CPU, and not by each of its threads */
    struct roster roster;
    uint64_t cgroup_last_seen;

    /* Of a command that sprof runs; its pid is 0 if there is none. */
    struct command command;
    perf_map_test *needs_perf_map; /* set it before opening, if script frames are read */
    struct jit_launch jit_launch;
    struct heap_port heap_port;
    int witness_fd;
    struct orphan_reaper *reaper;
};

/* The scope must outlive the target. */
void target_init(struct target *target, const struct scope *scope);
void target_deinit(struct target *target);

/* Whether all that runs on a CPU can be sampled: in the cgroup at this folder, unless NULL. */
typedef bool cpu_wide_test(const char *cgroup_folder);

/*
 * Finds the processes, or forks one that waits to run the command. Call it before starting threads
 * or changing signals and limits. What the user should know goes in `notices`.
 */
MUST_CHECK struct error *target_open(struct target *target, cpu_wide_test *may_be_cpu_wide,
                                     struct strtab *notices);

/* Call it once the samplers are ready: a command starts now. */
MUST_CHECK struct error *target_release(struct target *target);

/* In place of those two, for a command that already runs as a child of this process. */
void target_adopt(struct target *target, pid_t pid);

bool target_is_alive(struct target *target);

/* Appends the processes that have come to belong to it, perhaps as children of others that do. */
void target_find_newcomers(struct target *target, u32_vec *pids);

/* Whether there may be any. */
static inline bool target_grows(const struct target *target)
{
    return target->roster.scope != NULL;
}

/* Whether it is sprof's own child, which has nothing to sample before its exec. */
static inline bool target_is_launched(const struct target *target)
{
    return target->scope->kind == SCOPE_COMMAND && target->command.pid != 0;
}

static inline bool target_inherits(const struct target *target)
{
    return target->scope->inherit;
}

/* These are about the processes that it began with, and not their descendants. */
bool target_has_process(const struct target *target, uint32_t pid);
bool target_has_whole_process(const struct target *target, uint32_t pid);
bool target_has_only_whole_processes(const struct target *target);

struct target_thread {
    uint32_t pid, tid;
    bool is_sampled;       /* if not, it only shares memory with one that is */
    bool in_whole_process; /* the threads that it starts are sampled too */
    bool is_named;         /* by the user, so that it is an error if it cannot be sampled */
};
typedef VEC(struct target_thread) target_thread_vec;

/*
 * Appends the threads that those processes have now, and those of the descendants that count. Each
 * process comes once, with its threads together. Returns 0, or EMFILE if some are missing.
 */
int target_list_threads(const struct target *target, target_thread_vec *threads);

/* The same for newcomers. */
int target_list_threads_of(const struct target *target, const u32_vec *pids,
                           target_thread_vec *threads);

/* The same for processes that are being sampled, without their descendants. */
int target_list_own_threads(const struct target *target, const u32_vec *pids,
                            target_thread_vec *threads);

/* The first error that `check` gives for a live thread of a named task, or of all that were found.
 */
MUST_CHECK struct error *target_check_each(const struct target *target,
                                           struct error *(*check)(uint32_t tid));

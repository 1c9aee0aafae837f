/* Knows which runtimes each process has mapped. Any thread may use it. */
#pragma once

#include "record/proc/binaries.h"
#include "record/runtime/label_limits.h"
#include "record/runtime/script_walk.h"
#include "record/stack/leaf_frames.h"

/* One runtime that one process has mapped. */
struct loaded_runtime {
    struct known_binary *binary; /* which holds the next two */
    const struct runtime_image *image;
    const char *path;
    uint64_t since;
    uint64_t bias; /* from its ELF addresses to runtime ones */
    uint64_t code_start, code_end;

    /* What its readers have learnt. */
    struct script_process *process; /* NULL until it is first read */
    struct idmap threads;           /* of struct script_thread, by tid */
    unsigned confused_samples;
    bool has_given_frames, is_given_up;
    const char *untold_reason; /* for that, until it is seen to run */
    unsigned idle_samples;
    library_vec libraries;
    bool knows_libraries; /* until the process maps another file */
};

/* What one process has run since its last exec. */
struct program {
    VEC(struct loaded_runtime) runtimes; /* in the order of their mapping */

    /* Private. */
    pthread_mutex_t lock;
    unsigned references; /* under the table's lock */
};

struct runtimes;

/* It must outlive the samples that have had frames added from it. */
struct runtimes *runtimes_create(struct binaries *binaries);
void runtimes_destroy(struct runtimes *runtimes);

/* Give it every event but samples as soon as it is known, in any order. */
void runtimes_notice(struct runtimes *runtimes, const struct event *event);

/* The process's program, for the calling thread alone until it is released. May be NULL. */
struct program *runtimes_acquire(struct runtimes *runtimes, uint32_t pid);
void runtimes_release(struct runtimes *runtimes, struct program *program);

/* Forgets the binaries that no process runs, and that the table of binaries has forgotten. */
void runtimes_sweep(struct runtimes *runtimes);
size_t runtimes_binary_count(struct runtimes *runtimes);

struct script_functions *runtimes_functions(struct runtimes *runtimes);
struct label_limits *runtimes_label_limits(struct runtimes *runtimes);

/* Every mapped binary is looked at here anyway, so this table is kept along. */
struct leaf_frames *runtimes_leaf_frames(struct runtimes *runtimes);

/* True the first time that it is given this text. */
bool runtimes_is_news(struct runtimes *runtimes, const char *note);

/* The threads that are alive at the resolver's point in a recording. A zeroed table is empty. */
#pragma once

#include "report/resolve/live_processes.h"

/* A sample's stack, and what it adds to the profile's quality each time that it counts. */
struct resolved_stack {
    uint32_t stack;      /* 0 if there is none */
    uint32_t user_stack; /* without the kernel's frames */
    struct site *leaf;   /* NULL if the innermost frame is no known code */
    bool is_truncated, is_guessed, is_joined, is_script_late, ends_in_name;
    enum quality_figure cause; /* of the truncation */
    uint32_t troubled_module;
};

struct live_thread {
    uint32_t id; /* in the profile */
    bool is_unannounced, has_exited, exited_before_move;
    bool in_exec; /* its registers may still be those of the program before */
    u32_vec path; /* its last stack and each one's parent, from the root down */
    struct resolved_stack last_run, last_wait; /* of the last sample of each kind */
    bool waited_last;
    u32_vec wait_parts;                 /* the samples of its last wait */
    uint8_t futex_kind;                 /* what its last wait would be on, if that was a futex */
    uint64_t spare_weight[MAX_SOURCES]; /* less than a period of each */
};

struct live_threads {
    struct idmap by_tid;
    struct live_processes processes;
    size_t kept_sums; /* by the last sweep */
};

void live_threads_deinit(struct live_threads *threads);

/* Ignores the events that are not about threads or processes. */
void live_threads_apply(struct live_threads *threads, struct profile *profile,
                        const struct event *event);

/* The event's thread, which is added if it is news. */
struct live_thread *live_thread_of(struct live_threads *threads, struct profile *profile,
                                   const struct event *event);

/* Interns a stack given from the root down. What it shares with the thread's last costs nothing. */
uint32_t live_thread_stack(struct live_thread *thread, struct profile *profile,
                           const u32_vec *locations);

/* After a gap in a recording, no thread's last stack is known. */
void live_threads_forget_stacks(struct live_threads *threads);

/* `new_numbers` is by each stack's old one. */
void live_threads_renumber_stacks(struct live_threads *threads, const uint32_t *new_numbers);

/* Carries the threads and their last stacks over to the next profile, but for those long gone. */
void live_threads_move(struct live_threads *threads, struct stack_copier *copier);

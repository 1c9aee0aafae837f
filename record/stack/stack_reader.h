/* Completes a sample's stack from the target's memory. For one thread; zero it to begin. */
#pragma once

#include "format/base/vec.h"
#include "record/stack/stack_bounds.h"

struct stack_reader {
    struct stack_bounds bounds;
    u64_vec regions[MAX_STACK_REGIONS];
    uint64_t task_record; /* as in struct task_stacks, of the last sample */
    /* What `regions[0]` holds, which also serves the thread's samples from before it was read. */
    struct {
        uint32_t tid;
        uint64_t time, start, end;
    } last_read;
};

/* What was read after the sample was taken, and so holds only if the thread had stood still. */
struct late_read {
    uint64_t end_time; /* 0 if nothing was read, neither of the stack nor of script frames */
    bool extended_stack, has_labels;
    bool overlap_agrees; /* the outer end of the kernel's copy was still in memory */
    size_t copied_words; /* how much of the first region is the kernel's */
};

/* What the process's runtimes know of a thread's stack. Zeroed hints say nothing. */
struct stack_hints {
    struct stack_span hole; /* it may lie in the stack, and holds none of its frames */
    task_stack_finder *find_task;
};

void stack_reader_deinit(struct stack_reader *reader);

/*
 * The sample comes with one region, which holds what the kernel copied, if anything. It is cut at
 * the top of the stack, or extended to it; stacks that the thread has come from are added. A large
 * hole is stepped over. The regions may borrow from the reader until its next use.
 */
struct late_read stack_reader_complete(struct stack_reader *reader, struct event *event,
                                       struct stack_hints hints);

/* Whether the inner end of the kernel's copy, which running code would change, is still there. */
bool stack_is_as_copied(const struct event *event, const struct late_read *read);

/* Takes a late read back. */
void late_read_discard(const struct late_read *read, struct sample_event *sample);

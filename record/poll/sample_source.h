/* How the poller's thread makes samples and queues them. Zero it, and set both queues. */
#pragma once

#include "record/poll/watched.h"
#include "record/runtime/runtimes.h"

#define POLLER_STREAM 0

struct sample_source {
    struct event_queue *queue;
    struct stack_reader stacks;
    struct script_reader scripts;
    struct mirror_sender mirror;
};

void sample_source_deinit(struct sample_source *source);

static inline struct event sample_of(const struct watched_thread *thread, uint64_t time,
                                     uint64_t weight, uint32_t flags)
{
    return (struct event){
        .kind = EVENT_SAMPLE,
        .pid = thread->pid,
        .tid = thread->tid,
        .time = time,
        .sample = {.weight = weight, .flags = flags, .source = flags & SAMPLE_WAITS ? 1 : 0}};
}

/* Reads the stack that the sample's registers point to. It is valid until the next read. */
void sample_source_read_stack(struct sample_source *source, struct event *event);

void sample_source_push(struct sample_source *source, struct event *event);

/* A thread that the poller watches. Only the poller's own thread touches one. */
#pragma once

#include "format/event/event.h"
#include "record/poll/causes/wait_cause.h"
#include "record/poll/probe.h"
#include "record/poll/wait_bounds.h"
#include "record/poll/wait_ledger.h"
#include "record/poll/wait_places.h"
#include "record/proc/procfs.h"

/* The poller's owner may embed this at the start of a larger struct: see poller_hooks. */
struct watched_thread {
    uint32_t pid, tid;
    struct thread_probe probe;
    struct look last; /* with the clocks as last read, which may be later */
    uint64_t gap;     /* between the last two looks */
    uint64_t last_activity, last_blocked;
    bool is_asked_to_stop;
    uint64_t slices_at_rest; /* when it was last seen stopped or blocked */
    uint64_t charged_cpu;    /* the value of its CPU clock up to which samples account for it */
    /* The call that restart_syscall would resume, if the owner has interrupted one; else 0. */
    int64_t interrupted_syscall;
    struct wait_ledger waits;
    struct wait_bounds bounds;
    bool is_stirred; /* a switch record has come since the last look */
    struct wait_places places;
    uint64_t uncounted_slices;         /* its slices less its departures, while it is off its CPU */
    struct wait_cause cause;           /* of the wait that was last charged with its stack */
    struct attribute_list context;     /* what the thread itself bore then, such as its task */
    uint64_t wait_seen_at, sent_until; /* its first look; the time of its last part */
    uint64_t next_epoll_reading;
    uint32_t inner_tid; /* 0 until it is asked for, with the next */
    uint64_t pid_namespace;
};

/* Its ID as it knows it itself. */
static inline uint32_t watched_inner_tid(struct watched_thread *thread)
{
    struct thread_status status;
    if (!thread->inner_tid) {
        thread->inner_tid = procfs_status(thread->tid, &status) ? status.inner_tid : thread->tid;
        thread->pid_namespace = procfs_pid_namespace(thread->tid);
    }
    return thread->inner_tid;
}

static inline struct event sample_of(const struct watched_thread *thread, uint64_t time,
                                     uint32_t source, uint64_t weight, uint32_t flags)
{
    return (struct event){.kind = EVENT_SAMPLE,
                          .pid = thread->pid,
                          .tid = thread->tid,
                          .time = time,
                          .sample = {.weight = weight, .flags = flags, .source = source}};
}

/* The CPU time since the last call, for a sample to stand for. */
static inline uint64_t take_cpu_time(struct watched_thread *thread)
{
    const uint64_t used = excess(thread->last.clocks.cpu, thread->charged_cpu);
    thread->charged_cpu += used;
    return used;
}

/* Knows which processes run Python or Ruby, and adds script frames to their samples. */
#pragma once

#include "record/capture/event_queue.h"
#include "record/proc/binaries.h"
#include "record/runtime/script_walk.h"

struct runtimes;

/* It must outlive the samples that it has added to. Any thread may call the rest. */
struct runtimes *runtimes_create(struct binaries *binaries);
void runtimes_destroy(struct runtimes *runtimes);

/* Give it every event as soon as it is known, in any order. */
void runtimes_notice(struct runtimes *runtimes, const struct event *event);

/* One thread of sprof's means of reading. Zero it, and set the queue. */
struct script_reader {
    struct event_queue *queue; /* has the interpreters, and gets the names of threads and notes */
    struct script_walk walk;
};

void script_reader_deinit(struct script_reader *reader);

/* A part of the thread's native stack that need not be read. */
struct stack_hole script_reader_hole(struct script_reader *reader, const struct event *sample);

/*
 * Call it while the thread stands still, once its stack has been read. The frames borrow from the
 * reader until its next use. Returns whether the thread is one that may have frames.
 */
bool script_reader_complete(struct script_reader *reader, struct event *sample);

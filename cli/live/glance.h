/* The briefest of sessions: it ends once each thread has shown its stack. Nothing is stored. */
#pragma once

#include "record/session.h"
#include "report/query/waits/dump.h"
#include "symbol/find/search.h"

/*
 * Gives a timed profile one sample for each thread that could be seen, and those of one look at the
 * tasks. Appends what the kernel says of every thread.
 */
MUST_CHECK struct error *glance(const struct session_options *options, struct search search,
                                struct profile *profile, thread_report_vec *threads);

/* --wall under perf_event: a poller charges the waiting, and the CPU time that samples miss. */
#pragma once

#include "record/poll/poller.h"

struct perf_wall;

/* Destroy `*wall` even on failure. */
MUST_CHECK struct error *perf_wall_create(const struct sampler_context *context,
                                          struct event_queue *queue, struct perf_wall **wall);
void perf_wall_destroy(struct perf_wall *wall);

struct poller *perf_wall_poller(struct perf_wall *wall);
void perf_wall_begin(struct perf_wall *wall);

/* Give it each sideband event as soon as that is read. */
void perf_wall_notice(struct perf_wall *wall, const struct event *event);

/* Give it every event in time order. It may change one, and returns whether to pass it on. */
bool perf_wall_settle(struct perf_wall *wall, struct event *event);

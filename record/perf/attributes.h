/* What to ask perf_event for, trimmed to what this kernel and this user can have. */
#pragma once

#include "format/perf/ring_record.h"

/* Mappings and threads, which get rings that samples cannot flood. */
struct perf_event_attr perf_sideband_attributes(void);

/* From Linux 5.13, which also brought the removal of events on exec. */
bool perf_can_inherit_threads_alone(void);

/*
 * Before Linux 7.3, an event that asks for build IDs leaves their flag set in the records of other
 * listeners, who then misread them. To try it would do that harm, so the release decides.
 */
bool perf_build_ids_are_harmless(const char *kernel_release);

/* An event that counts nothing, and that anyone with any access may open. */
struct perf_event_attr perf_dummy_attributes(void);

/* One of those, which tells how long it has run. */
struct perf_event_attr perf_stopwatch_attributes(void);

/* Tries the attributes on ourselves. Returns 0 or an errno value. */
int perf_probe(struct perf_event_attr attributes);

/* Returns a descriptor, or -1 with errno set. `tid` 0 is the calling thread. */
int perf_open(const struct perf_event_attr *attributes, uint32_t tid, int cpu);

/* The same for all that runs on the CPU, or that of a cgroup unless its descriptor is -1. */
int perf_open_on_cpu(const struct perf_event_attr *attributes, int cgroup_fd, unsigned cpu);

/* PERF_FORMAT_LOST, from Linux 6.0. */
#define READ_LOST_COUNT (1U << 4)

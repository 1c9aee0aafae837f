/* What to ask perf_event for, trimmed to what this kernel and this user can have. */
#pragma once

#include "format/perf/ring_record.h"
#include "record/capture/sampler.h"

struct perf_attributes {
    struct perf_event_attr samples;
    struct perf_event_attr sideband; /* mappings and threads, in rings that samples cannot flood */
    struct source source;
    bool may_be_quiet;              /* some of the time, samples need not wake their reader */
    bool can_inherit_threads_alone; /* from Linux 5.13 */
    bool may_miss_time;             /* the event may not be running whenever the target is */
    bool kernel_denied;
};

/* The error's code is EACCES if perf_event is denied altogether. */
MUST_CHECK struct error *perf_attributes_choose(const struct sampler_options *options,
                                                struct perf_attributes *chosen);

/* NULL if sprof knows the event; otherwise the error lists those that it does. */
MUST_CHECK struct error *perf_check_event_name(const char *name);

/* The source for an event that sprof knows. */
struct source perf_source_named(const char *name, uint64_t frequency);

/*
 * Before Linux 7.3, an event that asks for build IDs leaves their flag set in the records of other
 * listeners, who then misread them. To try it would do that harm, so the release decides.
 */
bool perf_build_ids_are_harmless(const char *kernel_release);

/* An event that counts nothing, and that anyone with any access may open. */
struct perf_event_attr perf_dummy_attributes(void);

/* One of those, which tells how long it has run. */
struct perf_event_attr perf_stopwatch_attributes(void);

/* Returns a descriptor, or -1 with errno set. `tid` 0 is the calling thread. */
int perf_open(const struct perf_event_attr *attributes, uint32_t tid, int cpu);

/* The same for all that runs on the CPU, or that of a cgroup unless its descriptor is -1. */
int perf_open_on_cpu(const struct perf_event_attr *attributes, int cgroup_fd, unsigned cpu);

/* PERF_FORMAT_LOST, from Linux 6.0. */
#define READ_LOST_COUNT (1U << 4)

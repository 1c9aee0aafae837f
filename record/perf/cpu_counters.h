/*
 * The events of a target that is sampled on each CPU: one set for each, whatever runs there. The
 * kernel ends them for good when their CPU goes offline, so they must then be opened again.
 */
#pragma once

#include "record/perf/counters.h"

/* A cpu_wide_test. */
bool may_watch_cpus(const char *cgroup_folder);

/* Samples begin when enabled. Returns 0 or an errno value: ENODEV if the CPU is offline. */
int cpu_counters_open(struct perf_counters *counters, struct trigger_set *triggers,
                      const struct perf_cpu *cpu, int cgroup_fd);

/* Whether they are open, and have not been ended since the call before this one. */
bool cpu_counters_live(struct perf_counters *counters);

/* Mends what the kernel gives for threads that are not a process's. False if it is to be dropped.
 */
bool cpu_sample_adapt(struct event *sample, bool keeps_idle);

/* The thread that stands for those that have no ID here. */
#define NAMELESS_ID 0
void announce_nameless_thread(struct feed *feed);

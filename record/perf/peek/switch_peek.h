/*
 * Reads the switch records of the sample rings from a second thread, with no system call and no
 * effect on their readers. Those release what they have read, so a record counts only if the kernel
 * cannot have written over it by the time that it has been copied.
 */
#pragma once

#include "record/capture/switch_record.h"
#include "record/perf/cpus.h"
#include "record/perf/triggers/triggers.h"

/* Appends what has come since the last call, unsorted. `positions` is empty at first. */
void switch_peek(const perf_cpu_vec *cpus, struct trigger_set *triggers, u64_vec *positions,
                 switch_record_vec *records);

/* Two rings for each CPU, as large as the locked-memory limit allows. */
#pragma once

#include "format/base/error.h"
#include "record/perf/ring.h"

struct perf_cpu {
    unsigned number;
    struct ring samples, sideband;
    struct cpu_reader *reader;
};
typedef VEC(struct perf_cpu) perf_cpu_vec;

/* Call perf_cpus_close even on failure. */
MUST_CHECK struct error *perf_cpus_open(perf_cpu_vec *cpus, const u32_vec *numbers);
void perf_cpus_close(perf_cpu_vec *cpus);

/* Two rings for each CPU, as large as the locked-memory limit allows. */
#pragma once

#include "format/base/error.h"
#include "record/perf/ring.h"

struct perf_cpu {
    unsigned number;
    bool is_sampled; /* if not, it only tells of mappings and threads */
    struct ring samples, sideband;
    uint64_t sideband_head; /* up to which it is being drained */
    struct cpu_reader *reader;
};
typedef VEC(struct perf_cpu) perf_cpu_vec;

/* `sampled` is empty for all. No ring is much larger than `enough`. Close them even on failure. */
MUST_CHECK struct error *perf_cpus_open(perf_cpu_vec *cpus, const u32_vec *numbers,
                                        const u32_vec *sampled, size_t enough);
void perf_cpus_close(perf_cpu_vec *cpus);

/* What the machine's CPUs have done since the first reading, by /proc/stat. */
#pragma once

#include "format/base/vec.h"

struct cpu_reading {
    uint64_t time; /* 0 if it has had none */
    uint64_t busy, idle;
};

/* Zero it to begin. */
struct cpu_times {
    uint64_t busy, idle, online; /* of all CPUs together */
    bool is_paused;              /* the time until the next reading is not counted */
    uint64_t last_time;
    VEC(struct cpu_reading) by_cpu;
};

void cpu_times_deinit(struct cpu_times *times);

/* `cpus` is empty for all of them. */
void cpu_times_read(struct cpu_times *times, const u32_vec *cpus);

/* The kernel estimates busy time by sampling too. This is what it can hardly be less than. */
uint64_t cpu_times_least_busy(const struct cpu_times *times);

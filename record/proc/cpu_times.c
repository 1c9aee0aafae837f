#include "record/proc/cpu_times.h"

#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/proc/procfs.h"

#define LONGEST_TICK (10 * MILLISECOND)

enum column {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    IOWAIT,
    IRQ,
    SOFTIRQ,
    COLUMN_COUNT,
};

void cpu_times_deinit(struct cpu_times *times)
{
    VEC_FREE(&times->by_cpu);
}

static bool is_wanted(const u32_vec *cpus, uint64_t number)
{
    VEC_FOR (cpu, cpus)
        if (*cpu == number)
            return true;
    return !cpus->count && number < MAX_CPUS;
}

static struct cpu_reading parse_columns(char *at, uint64_t now)
{
    const uint64_t unit = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    uint64_t each[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        each[i] = unit * strtoull(at, &at, 10);
    return (struct cpu_reading){.time = now,
                                .busy = each[USER] + each[NICE] + each[SYSTEM] + each[IRQ] +
                                        each[SOFTIRQ],
                                .idle = each[IDLE] + each[IOWAIT]};
}

void cpu_times_read(struct cpu_times *times, const u32_vec *cpus)
{
    AUTO_BUF struct buf text = {0};
    file_read_all("/proc/stat", 16 * MIB, &text);
    const uint64_t now = clock_now();
    for (char *at = buf_text(&text); (at = strstr(at, "\ncpu"));) {
        const uint64_t number = strtoull(at + strlen("\ncpu"), &at, 10);
        if (!is_wanted(cpus, number))
            continue;
        VEC_EXTEND_TO(&times->by_cpu, number + 1);
        struct cpu_reading *last = &times->by_cpu.items[number];
        const struct cpu_reading reading = parse_columns(at, now);
        /* A CPU is not listed while it is offline, and that time may come back as idle. */
        if (last->time && last->time == times->last_time && !times->is_paused) {
            times->busy += excess(reading.busy, last->busy);
            times->idle += excess(reading.idle, last->idle);
            times->online += now - last->time;
        }
        *last = reading;
    }
    times->last_time = now;
}

uint64_t cpu_times_least_busy(const struct cpu_times *times)
{
    uint64_t deviation = 1;
    while (deviation * deviation < times->busy / LONGEST_TICK)
        deviation++;
    return MIN(excess(times->busy, 2 * deviation * LONGEST_TICK),
               excess(times->online, times->idle));
}

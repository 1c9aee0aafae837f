#include "record/perf/cpus.h"

#include <errno.h>
#include <unistd.h>

#include "record/proc/time_namespace.h"

#define LARGEST_RING (4 * MIB)
#define SMALLEST_RING (64 * KIB)
#define LARGEST_TOTAL (256 * MIB)

static void close_rings(perf_cpu_vec *cpus)
{
    VEC_FOR (cpu, cpus) {
        ring_close(&cpu->samples);
        ring_close(&cpu->sideband);
    }
}

static int open_rings(perf_cpu_vec *cpus, size_t size, size_t sideband_size)
{
    const int64_t clock_offset = time_namespace_own_offset();
    VEC_FOR (cpu, cpus) {
        int code = ring_open(&cpu->samples, cpu->number, size, false);
        code = code ? code : ring_open(&cpu->sideband, cpu->number, sideband_size, true);
        if (code) {
            close_rings(cpus);
            return code;
        }
        cpu->samples.clock_offset = cpu->sideband.clock_offset = clock_offset;
    }
    return 0;
}

static struct error *choose_sampled(perf_cpu_vec *cpus, const u32_vec *sampled)
{
    VEC_FOR (number, sampled) {
        const size_t up_to = VEC_COUNT_UP_TO(cpus, number, *number);
        if (!up_to || cpus->items[up_to - 1].number != *number)
            return error_new("there is no CPU %u to sample on; the last is %u", *number,
                             VEC_LAST(cpus).number);
        cpus->items[up_to - 1].is_sampled = true;
    }
    return NULL;
}

/* Other recorders share the user's allowance, so the only way to learn what is left is to try. */
struct error *perf_cpus_open(perf_cpu_vec *cpus, const u32_vec *numbers, const u32_vec *sampled,
                             size_t enough)
{
    VEC_FOR (number, numbers)
        VEC_PUSH(cpus, {.number = *number, .is_sampled = !sampled->count});
    if (!cpus->count)
        return error_new("cannot tell which CPUs this machine has");
    TRY(choose_sampled(cpus, sampled));
    size_t size = LARGEST_RING;
    while (size > SMALLEST_RING && (size * cpus->count > LARGEST_TOTAL || size / 2 >= enough))
        size /= 2;
    const size_t page = (size_t)getpagesize(); /* a ring has at least one */
    int code = EPERM;
    for (; size >= MAX(SMALLEST_RING, page) && (code == EPERM || code == ENOMEM); size /= 2)
        code = open_rings(cpus, size, MAX(MIN(size / 2, 256 * KIB), page));
    if (code == EPERM)
        return error_coded(
            EACCES,
            "too little locked memory is left for perf_event's buffers: end other profilers of "
            "this user, or raise 'ulimit -l'");
    return code ? error_os(code, "cannot make perf_event's buffers") : NULL;
}

void perf_cpus_close(perf_cpu_vec *cpus)
{
    close_rings(cpus);
    VEC_FREE(cpus);
}

#include "record/perf/triggers/breakpoints.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/vec.h"

#define TRIALS 15
#define RING_SIZE (64 * KIB)
#define STACK_COPY (2 * KIB)

void breakpoint_set(struct perf_event_attr *attributes, uint64_t address)
{
    const uint8_t alignment = arch_native()->instruction_alignment;
    attributes->type = PERF_TYPE_BREAKPOINT;
    attributes->config = 0;
    attributes->bp_type = HW_BREAKPOINT_X;
    attributes->bp_addr = address;
    attributes->bp_len = alignment > 1 ? alignment : sizeof(long);
}

static __attribute__((noinline)) void do_nothing(void)
{
    __asm__ volatile("");
}

static uint64_t median_call_time(void)
{
    AUTO_VEC VEC(struct { uint64_t time; }) trials = {0};
    for (int i = 0; i < TRIALS; i++) {
        const uint64_t began = clock_now();
        do_nothing();
        const uint64_t time = clock_now() - began;
        VEC_PUSH(&trials, {time});
    }
    VEC_SORT_BY(&trials, time);
    return trials.items[TRIALS / 2].time;
}

int breakpoint_time(bool samples, uint64_t *cost)
{
    struct perf_event_attr attributes = perf_dummy_attributes();
    breakpoint_set(&attributes, (uintptr_t)do_nothing);
    attributes.sample_period = attributes.wakeup_events = samples;
    attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = arch_native()->perf_registers;
    attributes.sample_stack_user = STACK_COPY;
    AUTO_CLOSE int fd = perf_open(&attributes, 0, -1);
    if (fd < 0)
        return errno;
    const size_t size = (size_t)getpagesize() + RING_SIZE;
    void *ring = samples ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    *cost = median_call_time();
    if (ring != MAP_FAILED)
        munmap(ring, size);
    return 0;
}

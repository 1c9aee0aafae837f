#include "record/host/scheduling.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/base/clock.h"

/* The kernel's struct sched_attr, which older C libraries lack. */
struct scheduling_request {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
};

bool schedule_promptly(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    const struct scheduling_request real_time = {
        .size = sizeof real_time, .policy = SCHED_FIFO, .priority = 1};
    if (syscall(SYS_sched_setattr, 0, &real_time, 0) == 0)
        return true;
    /* Without privileges, a short slice gives an early deadline (from Linux 6.12). */
    const struct scheduling_request short_slice = {
        .size = sizeof short_slice,
        .policy = SCHED_OTHER,
        .nice = getpriority(PRIO_PROCESS, 0),
        .runtime = 100 * MICROSECOND,
    };
    syscall(SYS_sched_setattr, 0, &short_slice, 0);
    return false;
}

void pin_to_cpu(unsigned cpu)
{
    cpu_set_t *set = CPU_ALLOC(cpu + 1);
    if (!set)
        return;
    const size_t size = CPU_ALLOC_SIZE(cpu + 1);
    CPU_ZERO_S(size, set);
    CPU_SET_S(cpu, size, set);
    sched_setaffinity(0, size, set);
    CPU_FREE(set);
}

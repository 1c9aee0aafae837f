/*
 * The list in /sys may be made up, as under lxcfs, so affinity masks add to it. To take every CPU
 * that the kernel has room for would be dear: a small virtual machine may have room for hundreds.
 */
#include "record/perf/cpu_list.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "format/base/file.h"
#include "format/base/pool.h"
#include "record/perf/attributes.h"
#include "record/proc/procfs.h"

struct cpu_mask {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
};

static void add_listed(struct cpu_mask *mask, const char *path)
{
    AUTO_BUF struct buf list = {0};
    if (file_read_all(path, 64 * KIB, &list))
        buf_printf(&list, "0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    AUTO_VEC u32_vec numbers = {0};
    procfs_parse_ranges(buf_text(&list), MAX_CPUS, &numbers);
    VEC_FOR (number, &numbers)
        CPU_SET_S(*number, sizeof *mask, mask->sets);
}

static void add_affinity(struct cpu_mask *mask, uint32_t tid)
{
    struct cpu_mask allowed;
    if (sched_getaffinity((pid_t)tid, sizeof allowed, allowed.sets) == 0)
        CPU_OR_S(sizeof *mask, mask->sets, mask->sets, allowed.sets);
}

/* For a thread of its own. The kernel trims a request for all CPUs to those that may be had. */
static void *add_widest_affinity(void *mask)
{
    struct cpu_mask all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, all.sets);
    add_affinity(mask, 0);
    return NULL;
}

static void add_unlisted(struct cpu_mask *mask, const struct target *target)
{
    pthread_t thread;
    if (thread_start(&thread, add_widest_affinity, mask) == 0)
        pthread_join(thread, NULL);
    AUTO_VEC target_thread_vec threads = {0}; /* they may be in another cpuset than sprof */
    target_list_threads(target, &threads);
    VEC_FOR (each, &threads)
        add_affinity(mask, each->tid);
}

/* An event on a thread opens for any CPU that the kernel has room for, even an offline one. */
static bool kernel_knows(uint32_t number)
{
    struct perf_event_attr attributes = perf_dummy_attributes();
    attributes.disabled = true;
    AUTO_CLOSE int fd = perf_open(&attributes, 0, (int)number);
    return fd >= 0 || errno != EINVAL;
}

/* The kernel numbers its CPUs from 0 up, so the first that is missing tells. */
static bool lacks_some(const struct cpu_mask *mask)
{
    uint32_t number = 0;
    while (CPU_ISSET_S(number, sizeof *mask, mask->sets))
        number++;
    return kernel_knows(number);
}

bool cpu_list_find(const struct target *target, u32_vec *numbers)
{
    struct cpu_mask mask = {0};
    add_listed(&mask, "/sys/devices/system/cpu/online");
    if (target_grows(target)) /* it may go on for long enough to see more come online */
        add_listed(&mask, "/sys/devices/system/cpu/present");
    const bool is_partial = lacks_some(&mask);
    if (is_partial)
        add_unlisted(&mask, target);
    for (uint32_t number = 0; number < MAX_CPUS; number++)
        if (CPU_ISSET_S(number, sizeof mask, mask.sets))
            VEC_PUSH(numbers, number);
    while (numbers->count && !kernel_knows(VEC_LAST(numbers)))
        numbers->count--;
    return is_partial && lacks_some(&mask);
}

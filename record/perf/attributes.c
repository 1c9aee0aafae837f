#include "record/perf/attributes.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"

int perf_open(const struct perf_event_attr *attributes, uint32_t tid, int cpu)
{
    struct perf_event_attr writable = *attributes; /* the kernel may correct its size */
    return (int)syscall(SYS_perf_event_open, &writable, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_open_on_cpu(const struct perf_event_attr *attributes, int cgroup_fd, unsigned cpu)
{
    struct perf_event_attr writable = *attributes;
    return (int)syscall(SYS_perf_event_open, &writable, cgroup_fd, cpu, -1,
                        PERF_FLAG_FD_CLOEXEC | (cgroup_fd < 0 ? 0 : PERF_FLAG_PID_CGROUP));
}

struct perf_event_attr perf_dummy_attributes(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .exclude_kernel = true,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

struct perf_event_attr perf_stopwatch_attributes(void)
{
    struct perf_event_attr attributes = perf_dummy_attributes();
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    return attributes;
}

int perf_probe(struct perf_event_attr attributes)
{
    attributes.disabled = true;
    AUTO_CLOSE int fd = perf_open(&attributes, 0, -1);
    return fd < 0 ? errno : 0;
}

bool perf_build_ids_are_harmless(const char *kernel_release)
{
    char *rest;
    const unsigned long major = strtoul(kernel_release, &rest, 10);
    const unsigned long minor = *rest == '.' ? strtoul(rest + 1, &rest, 10) : 0;
    if (major == 7 && minor == 3)
        return !strstr(rest, "-rc") && !strstr(rest, ".rc");
    return major > 7 || (major == 7 && minor > 3);
}

struct perf_event_attr perf_sideband_attributes(void)
{
    struct perf_event_attr attributes = perf_dummy_attributes();
    attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task =
        true;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | READ_LOST_COUNT;
    if (perf_probe(attributes))
        attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    struct utsname system;
    struct perf_event_attr with_ids = attributes;
    perf_set_flag(&with_ids, PERF_WITH_BUILD_IDS, true);
    const bool can_have_ids = uname(&system) == 0 && perf_build_ids_are_harmless(system.release) &&
                              perf_probe(with_ids) == 0;
    return can_have_ids ? with_ids : attributes;
}

bool perf_can_inherit_threads_alone(void)
{
    struct perf_event_attr attributes = perf_dummy_attributes();
    attributes.inherit = true;
    perf_set_flag(&attributes, PERF_INHERIT_THREAD, true);
    return perf_probe(attributes) == 0;
}

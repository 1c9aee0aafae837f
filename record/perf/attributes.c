#include "record/perf/attributes.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/proc/procfs.h"
#include "record/target/denial.h"

struct event_type {
    const char *name, *alias;
    uint32_t type, config;
    bool fires_in_kernel; /* with the kernel excluded it opens, and then gives nothing */
};

static const struct event_type event_types[] = {
    {"cpu-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, false},
    {"task-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, false},
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, false},
    {"minor-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, false},
    {"major-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, false},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, true},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, true},
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false},
    {"instructions", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, false},
    {"cache-references", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, false},
    {"cache-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, false},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
     false},
    {"branch-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, false},
    {"ref-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, false},
};

static const struct event_type *find_event_type(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(event_types); i++) {
        const struct event_type *type = &event_types[i];
        if (strcmp(name, type->name) == 0 || (type->alias && strcmp(name, type->alias) == 0))
            return type;
    }
    return NULL;
}

struct error *perf_check_event_name(const char *name)
{
    if (find_event_type(name))
        return NULL;
    AUTO_BUF struct buf known = {0};
    for (size_t i = 0; i < ARRAY_SIZE(event_types); i++)
        buf_printf(&known, i ? ", %s" : "%s", event_types[i].name);
    return error_new("unknown event '%s'; the events are %s", name, buf_text(&known));
}

struct source perf_source_named(const char *name, uint64_t frequency)
{
    const struct event_type *type = find_event_type(name);
    if (type->type == PERF_TYPE_SOFTWARE && type->config <= PERF_COUNT_SW_TASK_CLOCK)
        return (struct source){.kind = SOURCE_CLOCK,
                               .name = type->name,
                               .unit = UNIT_OF_TIME,
                               .frequency = frequency,
                               .period = SECOND / frequency};
    return (struct source){
        .kind = SOURCE_COUNTER, .name = type->name, .unit = UNIT_OF_EVENTS, .frequency = frequency};
}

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

/* Tries the attributes on ourselves. Returns 0 or an errno value. */
static int probe(struct perf_event_attr attributes)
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

static struct perf_event_attr sideband_attributes(void)
{
    struct perf_event_attr attributes = perf_dummy_attributes();
    attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task =
        true;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | READ_LOST_COUNT;
    if (probe(attributes))
        attributes.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    struct utsname system;
    attributes.build_id = uname(&system) == 0 && perf_build_ids_are_harmless(system.release);
    attributes.build_id = attributes.build_id && probe(attributes) == 0;
    return attributes;
}

static bool can_inherit_threads_alone(void)
{
    struct perf_event_attr attributes = perf_dummy_attributes();
    attributes.inherit = attributes.inherit_thread = true;
    return probe(attributes) == 0;
}

static void include_kernel(struct perf_event_attr *attributes,
                           const struct sampler_options *options, bool kernel)
{
    attributes->exclude_kernel = attributes->exclude_callchain_kernel = !kernel;
    attributes->exclude_callchain_user = !options->frame_pointers;
    attributes->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
    attributes->sample_type |= kernel || options->frame_pointers ? PERF_SAMPLE_CALLCHAIN : 0;
}

static void fill_sample_attributes(const struct event_type *type, struct perf_attributes *chosen)
{
    struct perf_event_attr *attributes = &chosen->samples;
    *attributes = perf_dummy_attributes();
    attributes->type = type->type;
    attributes->config = type->config;
    attributes->freq = !chosen->source.period;
    attributes->sample_period = attributes->freq ? chosen->source.frequency : chosen->source.period;
    attributes->sample_type |=
        PERF_SAMPLE_ID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes->sample_regs_user = arch_native()->perf_registers;
    attributes->read_format = chosen->sideband.read_format;
}

static struct error *explain_kernel_event(const struct event_type *type,
                                          const struct sampler_options *options)
{
    return error_new("%s happen inside the kernel, %s", type->name,
                     !options->kernel ? "which --no-kernel leaves out"
                     : geteuid()      ? "which this user may not sample: run sprof with sudo"
                                      : "which needs CAP_PERFMON to sample");
}

struct error *perf_attributes_choose(const struct sampler_options *options,
                                     struct perf_attributes *chosen)
{
    TRY(perf_check_event_name(options->event_name));
    const struct event_type *type = find_event_type(options->event_name);
    int code = probe(perf_dummy_attributes());
    /* Lowering perf_event_paranoid to 2, as is advised for other events, would not do. */
    if (code == EACCES && type->fires_in_kernel && geteuid())
        return explain_kernel_event(type, options);
    if (code)
        return code == EMFILE || code == ENFILE ? error_os(code, "cannot open a perf event")
                                                : explain_perf_denial(code);

    const long highest = procfs_setting("/proc/sys/kernel/perf_event_max_sample_rate", 100000);
    *chosen = (struct perf_attributes){
        .sideband = sideband_attributes(),
        .may_miss_time = type->type == PERF_TYPE_HARDWARE,
        .can_inherit_threads_alone = can_inherit_threads_alone(),
        .source = perf_source_named(type->name, MIN(options->frequency, (uint64_t)MAX(highest, 1))),
    };
    fill_sample_attributes(type, chosen);
    include_kernel(&chosen->samples, options, options->kernel);
    code = probe(chosen->samples);
    if (options->kernel && (code == EACCES || code == EPERM)) {
        chosen->kernel_denied = true;
        include_kernel(&chosen->samples, options, false);
        code = probe(chosen->samples);
    }
    if (type->fires_in_kernel && chosen->samples.exclude_kernel)
        return explain_kernel_event(type, options);
    if (code && type->type == PERF_TYPE_HARDWARE &&
        (code == ENOENT || code == EOPNOTSUPP || code == ENODEV))
        return error_new(
            "this machine cannot sample %s: it has no such hardware counter, as is usual in a "
            "virtual machine; use the default, -e cpu-clock",
            type->name);
    return code ? error_os(code, "cannot sample %s", type->name) : NULL;
}

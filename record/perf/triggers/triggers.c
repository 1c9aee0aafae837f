#include "record/perf/triggers/triggers.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "format/base/file.h"
#include "format/base/text.h"
#include "record/events/catalog.h"
#include "record/proc/procfs.h"
#include "record/target/denial.h"

#define NO_SOURCE MAX_SOURCES

/* Sampling a whole CPU, sprof's readers would trace their own reading without end. */
#define NOT_SPROF "!(comm ~ \"sprof*\")"

/* A waking in an interrupt is not the work of the thread that it bears. */
#define NOT_IN_INTERRUPT "!(common_flags & 24)"

#define FIRST_PID_NAMESPACE 0xeffffffc

static const struct event_spec *spec_of(const struct trigger_set *set, uint32_t source)
{
    return &set->options->events.specs.items[source];
}

static void include_kernel(const struct trigger_set *set, struct trigger *trigger, bool kernel)
{
    struct perf_event_attr *attributes = &trigger->attributes;
    const bool frame_pointers = set->options->frame_pointers;
    attributes->exclude_callchain_kernel = !kernel;
    /* A tracepoint is in the kernel, whether or not its frames are wanted. */
    attributes->exclude_kernel =
        !kernel && trigger->spec->kind != SPEC_TRACEPOINT && trigger->spec->kind != SPEC_KPROBE;
    attributes->exclude_callchain_user = !frame_pointers;
    attributes->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
    attributes->sample_type |= kernel || frame_pointers ? PERF_SAMPLE_CALLCHAIN : 0;
    trigger->layout = perf_layout_of(attributes, arch_native());
}

struct trigger *trigger_make(struct trigger_set *set, uint32_t source, struct event_code code)
{
    const struct source *rate = &set->sources.items[source];
    struct trigger *trigger = ARENA_NEW(&set->arena, struct trigger);
    *trigger = (struct trigger){
        .attributes = perf_dummy_attributes(), .spec = spec_of(set, source), .source = source};
    struct perf_event_attr *attributes = &trigger->attributes;
    attributes->type = code.type;
    attributes->config = code.config[0];
    attributes->config1 = code.config[1];
    attributes->config2 = code.config[2];
    attributes->freq = !rate->period;
    attributes->sample_period = rate->period ? rate->period : rate->frequency;
    attributes->sample_type |= PERF_SAMPLE_ID | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    /* Asked for the period too, the kernel ignores a software event's and samples each one. */
    if (rate->period <= 1 || rate->kind == SOURCE_CLOCK)
        attributes->sample_type |= PERF_SAMPLE_PERIOD;
    if (trigger->spec->kind == SPEC_TRACEPOINT)
        attributes->sample_type |= PERF_SAMPLE_RAW;
    attributes->sample_regs_user = arch_native()->perf_registers;
    attributes->read_format = set->sideband.read_format;
    attributes->exclude_user = trigger->spec->omits_user;
    include_kernel(set, trigger, set->samples_kernel && !trigger->spec->omits_kernel);
    return trigger;
}

static const char *way_to_kernel(const struct trigger_set *set, const struct event_spec *spec)
{
    return !set->options->kernel ? "which --no-kernel leaves out"
           : spec->omits_kernel  ? "which :u leaves out"
           : geteuid()           ? "which this user may not sample: run sprof with sudo"
                                 : "which needs CAP_PERFMON to sample";
}

static struct error *refuse_kernel_event(const struct trigger_set *set,
                                         const struct event_spec *spec)
{
    return error_new("%s happen inside the kernel, %s", spec->name, way_to_kernel(set, spec));
}

static struct error *try_trigger(const struct trigger_set *set, const struct trigger *trigger)
{
    const struct event_spec *spec = trigger->spec;
    if ((spec->fires_in_kernel || spec->omits_user) && trigger->attributes.exclude_kernel)
        return refuse_kernel_event(set, spec);
    const int code = perf_probe(trigger->attributes);
    if (spec->kind == SPEC_HARDWARE && (code == ENOENT || code == EOPNOTSUPP || code == ENODEV))
        return error_new(
            "this machine cannot sample %s: it has no such hardware counter, as is usual in a "
            "virtual machine; use the default, -e cpu-clock",
            spec->name);
    if (code == EACCES || code == EPERM)
        return error_new("sampling %s needs %s", spec->name, geteuid() ? "root" : "CAP_PERFMON");
    return code ? error_os(code, "cannot sample %s", spec->name) : NULL;
}

/* Closing a tracepoint's last event takes tens of milliseconds, so most are not tried first. */
static struct error *try_filter(const struct trigger *trigger)
{
    struct perf_event_attr attributes = trigger->attributes;
    attributes.disabled = true;
    AUTO_CLOSE int fd = trigger->spec->filter ? perf_open(&attributes, 0, -1) : -1;
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_FILTER, trigger->spec->filter) == 0)
        return NULL;
    AUTO_BUF struct buf fields = {0};
    for (size_t i = 0; i < trigger->tracepoint->field_count; i++)
        buf_printf(&fields, i ? ", %s" : "; its numbers are %s",
                   trigger->tracepoint->fields[i].name);
    return error_new("the kernel refuses the filter '%s' for %s%s", trigger->spec->filter,
                     trigger->tracepoint->name, buf_text(&fields));
}

static struct error *add_tracepoints(struct trigger_set *set, uint32_t source)
{
    const struct event_spec *spec = spec_of(set, source);
    CLEANUP(strtab_deinit) struct strtab names = {0};
    TRY(error_context(tracepoints_list(&names), "cannot sample %s", spec->name));
    const size_t before = set->general.count;
    for (uint32_t i = 1; i < strtab_count(&names); i++) {
        const char *name = strtab_text(&names, i);
        /* The tracer's own cannot be sampled. */
        if (fnmatch(spec->subject, name, 0) || text_starts_with(name, "ftrace:"))
            continue;
        struct tracepoint *tracepoint = ARENA_NEW(&set->arena, struct tracepoint);
        TRY(tracepoint_load(name, &set->texts, tracepoint));
        struct trigger *trigger =
            trigger_make(set, source, (struct event_code){PERF_TYPE_TRACEPOINT, {tracepoint->id}});
        trigger->tracepoint = tracepoint;
        trigger->is_one_of_many = strcmp(name, spec->subject) != 0;
        TRY(set->kernel_denied ? try_trigger(set, trigger) : NULL);
        TRY(try_filter(trigger));
        VEC_PUSH(&set->general, trigger);
    }
    return set->general.count > before ? NULL : refuse_unknown_event(spec->subject, &names);
}

static struct error *add_triggers(struct trigger_set *set, uint32_t source)
{
    const struct event_spec *spec = spec_of(set, source);
    struct event_code code = spec->code;
    if (spec->kind == SPEC_CALL)
        return NULL;
    if (spec->kind == SPEC_TRACEPOINT)
        return add_tracepoints(set, source);
    if (spec->kind == SPEC_KPROBE) {
        code.type = PERF_TYPE_TRACEPOINT;
        TRY(probes_add_kernel(&set->probes, spec->subject, &code.config[0]));
    }
    const struct trigger *trigger = trigger_make(set, source, code);
    set->may_miss_time |= spec->kind == SPEC_HARDWARE;
    VEC_PUSH(&set->general, trigger);
    return spec->kind == SPEC_KPROBE ? NULL : try_trigger(set, trigger);
}

static struct trigger *add_dummy(struct trigger_set *set)
{
    struct trigger *dummy = ARENA_NEW(&set->arena, struct trigger);
    *dummy = (struct trigger){.attributes = perf_dummy_attributes(), .source = NO_SOURCE};
    dummy->attributes.sample_type |= PERF_SAMPLE_ID;
    dummy->attributes.read_format = set->sideband.read_format;
    dummy->layout = perf_layout_of(&dummy->attributes, arch_native());
    VEC_PUSH(&set->general, dummy);
    return dummy;
}

static struct error *add_waking(struct trigger_set *set, bool is_cpu_wide)
{
    if (is_cpu_wide)
        return error_new("they are not followed across whole CPUs; use -p, --name or a command");
    /* The tracepoint names the thread by its ID in the first namespace. */
    if (procfs_pid_namespace((uint32_t)getpid()) != FIRST_PID_NAMESPACE)
        return error_new("sprof must run in the host's PID namespace");
    struct tracepoint *tracepoint = ARENA_NEW(&set->arena, struct tracepoint);
    TRY(tracepoint_load("sched:sched_waking", &set->texts, tracepoint));
    struct perf_event_attr attributes = perf_dummy_attributes();
    attributes.exclude_kernel = false;
    const int code = perf_probe(attributes);
    if (code)
        return error_os(code, "the kernel may not be sampled");
    struct trigger *trigger = add_dummy(set);
    trigger->attributes.type = PERF_TYPE_TRACEPOINT;
    trigger->attributes.config = tracepoint->id;
    trigger->attributes.sample_period = 1;
    trigger->attributes.sample_type |= PERF_SAMPLE_RAW;
    trigger->attributes.exclude_kernel = false;
    trigger->layout = perf_layout_of(&trigger->attributes, arch_native());
    trigger->tracepoint = tracepoint;
    set->waking = trigger;
    set->is_single = false;
    return NULL;
}

struct error *trigger_set_add_waking(struct trigger_set *set, bool is_cpu_wide)
{
    if (set->options->wakers == WAKERS_WANTED)
        return error_context(add_waking(set, is_cpu_wide), "cannot record wakers");
    if (set->options->wakers == WAKERS_IF_AT_HAND && !geteuid() && tracefs_is_mounted())
        error_destroy(add_waking(set, is_cpu_wide));
    return NULL;
}

static struct error *find_access(struct trigger_set *set)
{
    struct perf_event_attr attributes = perf_dummy_attributes();
    const int code = perf_probe(attributes);
    /* Lowering perf_event_paranoid to 2, as is advised for other events, would not do. */
    VEC_FOR (spec, &set->options->events.specs)
        if (code == EACCES && geteuid() &&
            (spec->fires_in_kernel || spec->kind == SPEC_TRACEPOINT || spec->kind == SPEC_KPROBE))
            return refuse_kernel_event(set, spec);
    if (code)
        return code == EMFILE || code == ENFILE ? error_os(code, "cannot open a perf event")
                                                : explain_perf_denial(code);
    attributes.exclude_kernel = false;
    set->samples_kernel = set->options->kernel && perf_probe(attributes) == 0;
    set->kernel_denied = set->options->kernel && !set->samples_kernel;
    return NULL;
}

struct error *trigger_set_init(struct trigger_set *set, const struct sampler_options *options)
{
    *set = (struct trigger_set){.options = options, .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(find_access(set));
    set->sideband = perf_sideband_attributes();
    set->can_inherit_threads_alone = perf_can_inherit_threads_alone();
    const long highest = procfs_setting("/proc/sys/kernel/perf_event_max_sample_rate", 100000);
    VEC_FOR (spec, &options->events.specs) {
        struct event_spec allowed = *spec;
        allowed.frequency = MIN(spec->frequency, (uint64_t)MAX(highest, 1));
        source_list_add(&set->sources, spec_source(&allowed));
        if (spec->kind == SPEC_HARDWARE && !set->core_kinds.count)
            pmu_list_core_kinds(&set->core_kinds);
    }
    const struct event_spec *first = spec_of(set, 0);
    if (spec_is_traced(first) || (first->kind == SPEC_HARDWARE && !trigger_set_scales(set, 0)))
        add_dummy(set);
    set->is_single = !set->general.count && set->sources.count == 1;
    for (uint32_t source = 0; source < set->sources.count; source++)
        TRY(add_triggers(set, source));
    return NULL;
}

void trigger_set_deinit(struct trigger_set *set)
{
    probes_close(&set->probes);
    core_kinds_deinit(&set->core_kinds);
    VEC_FREE(&set->general);
    idmap_deinit(&set->by_id);
    strtab_deinit(&set->texts);
    arena_deinit(&set->arena);
    pthread_mutex_destroy(&set->lock);
}

bool trigger_attributes(const struct trigger_set *set, const struct trigger *trigger, unsigned cpu,
                        struct perf_event_attr *attributes)
{
    *attributes = trigger->attributes;
    attributes->disabled = true;
    attributes->enable_on_exec = set->begins_on_exec;
    attributes->context_switch = set->has_switches && trigger == set->general.items[0];
    attributes->sample_stack_user = trigger->spec ? set->window : 0;
    attributes->wakeup_events = set->wakes && trigger != set->waking;
    struct event_code code = {attributes->type, {attributes->config}};
    const bool counts_there = pmu_adapt_to_cpu(&set->core_kinds, cpu, &code);
    attributes->config = code.config[0];
    return counts_there;
}

static int set_filter(const struct trigger *trigger, int fd, bool is_cpu_wide)
{
    const char *own = trigger->spec ? trigger->spec->filter : NOT_IN_INTERRUPT;
    AUTO_FREE char *both = own && is_cpu_wide ? xasprintf("(%s) && " NOT_SPROF, own) : NULL;
    const char *filter = both ? both : is_cpu_wide ? NOT_SPROF : own;
    return filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) ? errno : 0;
}

int trigger_adopt_event(struct trigger_set *set, const struct trigger *trigger, int fd,
                        bool is_cpu_wide)
{
    uint64_t id;
    if (set->is_single)
        return 0;
    if (ioctl(fd, PERF_EVENT_IOC_ID, &id))
        return errno;
    pthread_mutex_lock(&set->lock);
    idmap_put_pointer(&set->by_id, id, trigger);
    pthread_mutex_unlock(&set->lock);
    return trigger->attributes.type == PERF_TYPE_TRACEPOINT ? set_filter(trigger, fd, is_cpu_wide)
                                                            : 0;
}

/* All have their ID at the same place. */
const struct trigger *trigger_of_record(struct trigger_set *set, const struct trigger *base,
                                        struct cursor record)
{
    if (set->is_single)
        return base;
    const uint64_t id = ring_record_id(&base->layout, record);
    pthread_mutex_lock(&set->lock);
    const struct trigger *trigger = idmap_get_pointer(&set->by_id, id);
    pthread_mutex_unlock(&set->lock);
    return trigger ? trigger : base;
}

/* An event of one kind of core is not meant to count on the others. */
bool trigger_set_scales(const struct trigger_set *set, uint32_t source)
{
    const struct event_spec *spec = spec_of(set, source);
    const bool is_generic = !spec->pmu && (spec->code.type == PERF_TYPE_HARDWARE ||
                                           spec->code.type == PERF_TYPE_HW_CACHE);
    return spec->kind != SPEC_CLOCK &&
           (spec->kind != SPEC_HARDWARE || is_generic || set->core_kinds.count <= 1);
}

struct error *trigger_try_event(const struct event_spec *spec)
{
    struct event_spec copy = *spec;
    const struct sampler_options options = {.events.specs = {.items = &copy, .count = 1},
                                            .kernel = true};
    CLEANUP(trigger_set_deinit) struct trigger_set set;
    return trigger_set_init(&set, &options);
}

/*
 * From the events that were asked for to those that the kernel opens, which are called triggers
 * here. Most events are one trigger. A wildcard is many, and a function gets its own once it has
 * been found. The first trigger, the base, also counts CPU time and brings the switch records. If
 * the first event cannot do that, the base is a dummy.
 */
#pragma once

#include <pthread.h>

#include "format/base/idmap.h"
#include "record/capture/sampler.h"
#include "record/events/pmu.h"
#include "record/events/probes.h"
#include "record/events/tracepoints.h"
#include "record/perf/attributes.h"

struct trigger {
    struct perf_event_attr attributes; /* but for those that all share */
    struct perf_layout layout;
    const struct event_spec *spec;       /* NULL if it gives no source its samples */
    uint32_t source;                     /* then MAX_SOURCES */
    const struct tracepoint *tracepoint; /* or NULL */
    bool is_one_of_many;                 /* of a wildcard */
};

/* It must not move. */
struct trigger_set {
    VEC(const struct trigger *) general; /* those for every thread, or every CPU */
    const struct trigger *waking;        /* the one of those that tells who wakes whom, or NULL */
    struct source_list sources;          /* one for each event */
    const struct sampler_options *options;
    struct perf_event_attr sideband;
    struct probes probes;
    core_kind_vec core_kinds;
    bool can_inherit_threads_alone;
    bool may_miss_time; /* some may not be running whenever the target is */
    bool samples_kernel, kernel_denied;

    /* For the sampler to set, before any is opened. */
    uint32_t window;
    bool wakes, has_switches, begins_on_exec;
    bool may_be_quiet; /* some of the time, samples need not wake their reader */

    /* Private. */
    struct arena arena;
    struct strtab texts;
    bool is_single;
    pthread_mutex_t lock;
    struct idmap by_id;
};

/* The error's code is EACCES if perf_event is denied altogether. Deinit it even on failure. */
MUST_CHECK struct error *trigger_set_init(struct trigger_set *set,
                                          const struct sampler_options *options);
void trigger_set_deinit(struct trigger_set *set);

/* Where that cannot be had, it is an error only if the options want wakers. */
MUST_CHECK struct error *trigger_set_add_waking(struct trigger_set *set, bool is_cpu_wide);

/* One more for a source. It lives as long as the set. */
struct trigger *trigger_make(struct trigger_set *set, uint32_t source, struct event_code code);

/* All its attributes, for that CPU. False if it cannot count there. */
bool trigger_attributes(const struct trigger_set *set, const struct trigger *trigger, unsigned cpu,
                        struct perf_event_attr *attributes);

/* Call it on each newly opened event, before enabling it. Returns 0 or an errno value. */
int trigger_adopt_event(struct trigger_set *set, const struct trigger *trigger, int fd,
                        bool is_cpu_wide);

/* That of a record in a ring of samples. Any thread may ask. */
const struct trigger *trigger_of_record(struct trigger_set *set, const struct trigger *base,
                                        struct cursor record);

/* Whether the source's counts are to be scaled for time that it has missed. */
bool trigger_set_scales(const struct trigger_set *set, uint32_t source);

/* NULL if this user can sample the event here. It is not for functions. */
MUST_CHECK struct error *trigger_try_event(const struct event_spec *spec);

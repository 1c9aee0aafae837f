/* The events that the user has asked for, and how often each is to be sampled. */
#pragma once

#include "format/base/error.h"
#include "format/base/strtab.h"
#include "format/event/source.h"

enum spec_kind {
    SPEC_CLOCK,
    SPEC_SOFTWARE,
    SPEC_HARDWARE,
    SPEC_TRACEPOINT,
    SPEC_KPROBE,
    SPEC_CALL,
};

/* As perf_event_attr has it. */
struct event_code {
    uint32_t type;
    uint64_t config[3];
};

struct event_spec {
    enum spec_kind kind;
    const char *name; /* of its value */
    struct event_code code;
    const char *pmu;     /* that was named with it, or NULL */
    const char *subject; /* a pattern of tracepoints, or a function */
    const char *file;    /* that must hold the function, or NULL */
    const char *filter;  /* for the kernel to apply, or NULL */
    bool omits_kernel, omits_user;
    bool fires_in_kernel;       /* with the kernel left out it opens, and then gives nothing */
    uint64_t frequency, period; /* once finished, one of them is set; for a clock, the first */
    size_t position;            /* how many choices of rate came before it */
};

/* A -F or a -c. */
struct rate_choice {
    bool is_period;
    uint64_t value;
};

/* A zeroed list is empty. */
struct event_list {
    VEC(struct event_spec) specs;
    VEC(struct rate_choice) rates;
    struct strtab texts;
};

#define MAX_FREQUENCY 100000

void event_list_deinit(struct event_list *list);

/* Takes one event, or several with commas between them. */
MUST_CHECK struct error *event_list_add(struct event_list *list, const char *text);

/* For the tracepoint that was added last. */
MUST_CHECK struct error *event_list_add_filter(struct event_list *list, const char *filter);

/*
 * Gives each event its rate, and puts a clock first. It adds cpu-clock if there is no event, or if
 * one `needs_clock`. A rate is for the events between it and the rate before it, or if all rates
 * come first, for those between it and the next. An event that none is for takes the nearest.
 */
MUST_CHECK struct error *event_list_finish(struct event_list *list, uint64_t default_frequency,
                                           bool needs_clock);

/* Whether each time that it happens is a trap of its own, so that all are sampled by default. */
static inline bool spec_is_traced(const struct event_spec *spec)
{
    return spec->kind >= SPEC_TRACEPOINT;
}

struct source spec_source(const struct event_spec *spec);

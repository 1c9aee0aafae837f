/* One event that the user has asked for. */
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

#define MAX_FREQUENCY 100000

/* Whether each time that it happens is a trap of its own, so that all are sampled by default. */
static inline bool spec_is_traced(const struct event_spec *spec)
{
    return spec->kind >= SPEC_TRACEPOINT;
}

struct source spec_source(const struct event_spec *spec);

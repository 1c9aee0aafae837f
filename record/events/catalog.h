/* The names of events: the kernel's own, the CPU's by way of libpfm4, and tracepoints. */
#pragma once

#include "record/events/event_spec.h"

struct named_event {
    const char *name, *alias;
    uint64_t type, config;
    bool fires_in_kernel;
};

/* Those that every Linux has a number for. NULL if it is none of them. */
const struct named_event *named_event_find(const char *name);
extern const struct named_event named_events[];
extern const size_t named_event_count;

/* As in r01c2. */
bool parse_raw_event(const char *text, uint64_t *config);

/* Fills in the kind, name and code. An error has near matches. */
MUST_CHECK struct error *catalog_find(const char *name, struct strtab *texts,
                                      struct event_spec *spec);

/* The error for a name that is none of `known`, which begins at 1. */
MUST_CHECK struct error *refuse_unknown_event(const char *name, const struct strtab *known);

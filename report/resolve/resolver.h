/* From events to a profile: unwinds each sample as it comes, and names the addresses at the end. */
#pragma once

#include "format/event/event.h"
#include "format/profile/profile.h"
#include "symbol/find/search.h"

struct resolver_options {
    bool with_lines;
    struct search search;
    bool is_live; /* it will be cut into several profiles */
};

struct resolver;

/* `profile` must be empty, and outlive the resolver. `arch` holds unless the start names one. */
struct resolver *resolver_create(struct profile *profile, const struct arch *arch,
                                 const struct resolver_options *options);
void resolver_destroy(struct resolver *resolver);

struct event_sink *resolver_sink(struct resolver *resolver);

/*
 * A JIT may write its names long after it has reused an address. To know them in time, send all of
 * a recording's events here first; the usual sink then ignores them.
 */
struct event_sink *resolver_preview_sink(struct resolver *resolver);

/* Completes the profile, which must not be read before. */
void resolver_finish(struct resolver *resolver);

/* Completes it too, as of this time, and goes on in `next`, which must be empty. */
void resolver_cut(struct resolver *resolver, uint64_t time, struct profile *next);

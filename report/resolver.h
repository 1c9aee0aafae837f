/* From events to a profile: unwinds each sample as it comes, and names the addresses at the end. */
#pragma once

#include "format/event.h"
#include "format/profile.h"

struct resolver_options {
    bool with_lines;
};

struct resolver;

/* `profile` must be empty, and outlive the resolver. */
struct resolver *resolver_create(struct profile *profile, const struct arch *arch,
                                 const struct resolver_options *options);
void resolver_destroy(struct resolver *resolver);

struct event_sink *resolver_sink(struct resolver *resolver);

/* Completes the profile, which must not be read before. */
void resolver_finish(struct resolver *resolver);

/* Sampling by ptrace, for where perf_event is denied. */
#pragma once

#include "record/capture/sampler.h"

/* Whether the event is one of time, which is all that polling can measure. */
bool ptrace_can_sample(const struct event_list *events);

MUST_CHECK struct error *ptrace_sampler_create(const struct sampler_context *context,
                                               struct sampler **sampler);

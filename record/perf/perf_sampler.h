/* Sampling by perf_event. */
#pragma once

#include "record/capture/sampler.h"

/* The error's code is EACCES if perf_event is denied altogether. */
MUST_CHECK struct error *perf_sampler_create(const struct sampler_context *context,
                                             struct sampler **sampler);

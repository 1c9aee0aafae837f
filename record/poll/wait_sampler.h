/* --wall beside a sampler of CPU time: charges the waiting, and the CPU time that is missed. */
#pragma once

#include "record/capture/sampler.h"

/* The context's first source must be a clock, whose sampler announces the target's new threads. */
MUST_CHECK struct error *wait_sampler_create(const struct sampler_context *context,
                                             struct sampler **sampler);

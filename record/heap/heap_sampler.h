/* Takes the samples of the heap that a command's processes send through the preloaded library. */
#pragma once

#include "record/capture/sampler.h"

/* The target's port must be open. */
MUST_CHECK struct error *heap_sampler_create(const struct sampler_context *context,
                                             struct sampler **sampler);

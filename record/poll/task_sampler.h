/* Charges the waiting of suspended tasks, from a thread of its own. It stops none of the target's.
 */
#pragma once

#include "record/capture/sampler.h"

MUST_CHECK struct error *task_sampler_create(const struct sampler_context *context,
                                             struct sampler **sampler);

/* What top, agent and serve share on their command lines. */
#pragma once

#include "cli/options/reading.h"
#include "cli/options/sampling.h"

/* Low enough to leave on. */
#define CONTINUOUS_FREQUENCY 99

MUST_CHECK struct error *parse_window(const char *text, uint64_t *window);

/* Checks both, once all options are in. */
MUST_CHECK struct error *live_finish(struct session_options *session, const struct reading *reading,
                                     char *const *command);

/* What every command that watches a live program shares: which program, and how to sample it. */
#pragma once

#include "cli/options/options.h"
#include "record/session.h"

extern const struct option_group target_options, sampling_options, timing_options;

void sampling_init(struct session_options *options);
bool is_sampling_option(const struct option *option);
void sampling_deinit(struct session_options *options);

/* Takes an option of any of these groups. */
MUST_CHECK struct error *sampling_take(struct session_options *options,
                                       const struct option *option);

/* Whether the options say what to profile, a command aside. */
bool sampling_names_scope(const struct session_options *options);

/* After the last option: takes the command, which may be NULL, and checks that all agree. */
MUST_CHECK struct error *sampling_finish(struct session_options *options, char *const *command);

/* Call it after that. */
void sampling_warn_of_idle_options(const struct session_options *options);

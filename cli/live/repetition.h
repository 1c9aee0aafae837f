/* Records a command again and again, each time by a sprof of its own, into one profile. */
#pragma once

#include "cli/options/options.h"
#include "format/profile/profile.h"

/* A zeroed one passes no options on. */
struct repetition {
    struct strtab texts;
    text_vec options;
    bool is_silent; /* the command gets /dev/null as its input and output */
    int status;     /* of the last run */
};

void repetition_deinit(struct repetition *repetition);

/* Has each recording get this option of `sprof record`. */
void repetition_pass_on(struct repetition *repetition, const struct option *option);

/* Adds a run to `runs`, a timed profile; with NULL it is a warm-up. It fails unless the command
 * succeeds. */
MUST_CHECK struct error *repetition_run(struct repetition *repetition, const char *const *command,
                                        struct profile *runs);

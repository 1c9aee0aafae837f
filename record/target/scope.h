/* What is to be profiled, as the user put it. */
#pragma once

#include "format/base/vec.h"
#include "record/target/command.h"

enum scope_kind {
    SCOPE_COMMAND, /* that sprof runs */
    SCOPE_TASKS,   /* running processes, and single threads of others */
};

/* Its strings are borrowed. */
struct scope {
    enum scope_kind kind;
    bool inherit; /* follow the processes that it starts */

    /* SCOPE_COMMAND */
    char *const *command;
    enum command_streams command_streams;
    const char *user; /* to run it as, or NULL */
    bool no_jit_flags;

    /* SCOPE_TASKS */
    u32_vec pids, tids;
};

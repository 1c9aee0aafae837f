/* What is to be profiled, as the user put it. */
#pragma once

#include "format/base/vec.h"
#include "record/target/command.h"

enum scope_kind {
    SCOPE_COMMAND, /* that sprof runs */
    SCOPE_TASKS,   /* running processes, and single threads of others */
    SCOPE_NAME,    /* the processes whose name or command line matches, now and later */
    SCOPE_CGROUP,  /* all in a cgroup and below it */
    SCOPE_SYSTEM,  /* all that this user may see */
};

/* Its strings are borrowed. */
struct scope {
    enum scope_kind kind;
    bool inherit;         /* follow the processes that it starts */
    bool hides_arguments; /* its description has only the names of programs */

    u32_vec cpus; /* the only ones to sample on; empty for all */

    /* SCOPE_COMMAND. With any other kind, a command only says how long to go on. */
    char *const *command;
    enum command_streams command_streams;
    const char *user; /* to run it as, or NULL */
    bool no_jit_flags;
    bool samples_heap;      /* by a library that it is made to load */
    uint64_t heap_interval; /* 0 to let that choose */

    /* SCOPE_TASKS */
    u32_vec pids, tids;

    const char *name;   /* SCOPE_NAME: an extended regular expression */
    const char *cgroup; /* SCOPE_CGROUP: a path, a systemd unit or a container's ID */
};

/* Whether its processes may be of any number of services, and not one that the user pointed at. */
static inline bool scope_spans_services(const struct scope *scope)
{
    return scope->kind != SCOPE_COMMAND && scope->kind != SCOPE_TASKS;
}

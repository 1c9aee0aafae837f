/*
 * Finds the processes of a scope that is a rule and not a list: a name, a cgroup or the system. It
 * polls, and reports each process once, when it first fits. One that is young is judged again at
 * each look, since it may yet call exec or change its user; an older one only now and then.
 */
#pragma once

#include <regex.h>

#include "format/base/idmap.h"
#include "record/target/scope.h"

/* A zeroed one finds nothing. */
struct roster {
    char *cgroup_folder; /* or NULL */

    /* Private. */
    const struct scope *scope;
    bool takes_all; /* even those of other users, and the kernel's threads */
    bool has_pattern;
    regex_t pattern;
    struct idmap seen; /* by pid: when it was first seen, or that it has been reported */
    uint32_t last_id;
    bool has_young;
    uint64_t next_look, next_full_look;
};

MUST_CHECK struct error *roster_open(struct roster *roster, const struct scope *scope);
void roster_deinit(struct roster *roster);

/* For a sampler that needs no permission for each process. Call it before the first look. */
void roster_take_all(struct roster *roster);

/* Appends those that have come to fit. It takes a small part of the time, however often called. */
void roster_look(struct roster *roster, u32_vec *pids);

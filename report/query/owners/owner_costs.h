/* What each process, thread, command, cgroup or value of a label costs. */
#pragma once

#include "report/query/owners/grouping.h"

struct owner {
    const char *name;         /* a process's is its command line, shortened; not yet safe to show */
    uint32_t thread, process; /* one of those that it stands for */
    size_t process_count;
    int64_t cost;
    int64_t amounts[MAX_VALUE_TYPES]; /* by value */
    uint64_t end;                     /* the latest of its processes' */
};

struct owners {
    VEC(struct owner) rows; /* the dearest first */
    int64_t total;
    struct strtab names;
};

/* `label` is the key, if it is by label. */
void owners_init(struct owners *owners, const struct profile *profile, enum grouping grouping,
                 const char *label, size_t value);
void owners_deinit(struct owners *owners);

/*
 * Fills an empty profile with the samples of another, each with its owner for its only frame. The
 * names have no IDs, which differ from run to run.
 */
void profile_of_owners(struct profile *to, const struct profile *from, enum grouping grouping,
                       const char *label);

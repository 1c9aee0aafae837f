/* Whose a sample is: the ways to tell, and what each group is called. */
#pragma once

#include "format/profile/profile.h"

enum grouping {
    GROUP_NONE,
    GROUP_BY_PROCESS,
    GROUP_BY_THREAD,
    GROUP_BY_COMMAND,
    GROUP_BY_CGROUP,
    GROUP_BY_CPU,
    GROUP_BY_TASK,
    GROUP_BY_LABEL, /* by the value of an attribute, whose key is given beside this */
};

/* In the order of the enum. */
#define OWNER_CHOICES "process|thread|command|cgroup"
#define GROUPING_CHOICES OWNER_CHOICES "|cpu|task"
#define LABEL_CHOICE "label:KEY"

/* The root of a sample's stack, unless that is a label; for the caller to free. `by_name` leaves
 * IDs out. */
char *group_title(const struct profile *profile, size_t sample, enum grouping grouping,
                  bool by_name);

/* What to tell the user if no sample says which group it is of; otherwise NULL. */
const char *grouping_caveat(const struct profile *profile, enum grouping grouping);

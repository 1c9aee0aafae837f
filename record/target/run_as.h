/* The user that a command is to run as. */
#pragma once

#include <sys/types.h>

#include "format/base/error.h"
#include "format/base/vec.h"

struct run_as {
    uid_t uid;
    gid_t gid;
    VEC(gid_t) groups;
    char *name, *home; /* NULL for a number that has no account */
};

/* By name or number. Only root may name another user. */
MUST_CHECK struct error *run_as_find(const char *user, struct run_as *run_as);
void run_as_deinit(struct run_as *run_as);

/* Gives this process the account's IDs, HOME, USER and LOGNAME. Returns 0 or an errno value. */
int run_as_become(const struct run_as *run_as);

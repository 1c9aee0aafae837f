/* The user that a command is to run as. */
#pragma once

#include <sys/types.h>

#include "format/base/error.h"
#include "format/base/vec.h"

struct account {
    uid_t uid;
    gid_t gid;
    VEC(gid_t) groups;
    char *name, *home; /* NULL for a number that has no account */
};

/* By name or number. Only root may name another user. */
MUST_CHECK struct error *account_find(const char *user, struct account *account);
void account_deinit(struct account *account);

/* Gives this process the account's IDs, HOME, USER and LOGNAME. Returns 0 or an errno value. */
int account_become(const struct account *account);

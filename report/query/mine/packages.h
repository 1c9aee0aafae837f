/* Whose code each function is, as far as its name and its paths tell. */
#pragma once

#include "format/profile/profile.h"

#define OWN_PACKAGE "[your code]"
#define NO_OWN_FRAME "[not under your code]"

/* The arrays are by function. */
struct packages {
    const char **name; /* NULL for a marker */
    bool *is_own;
    bool is_mixed; /* some are the user's and some are not */
    struct strtab texts;
};

/* The profile's `own_code`, if it has any, takes the place of the guess at what is the user's. */
void packages_init(struct packages *packages, const struct profile *profile);
void packages_deinit(struct packages *packages);
#define AUTO_PACKAGES CLEANUP(packages_deinit)

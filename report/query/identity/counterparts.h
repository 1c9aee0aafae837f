/* Finds functions again in a profile of another version, whose files and lines may have moved. */
#pragma once

#include "format/profile/profile.h"

enum kinship {
    MAYBE_OTHER_PROGRAM, /* as when files are merged */
    SAME_PROGRAM,        /* as when they are compared: then even binaries may have been renamed */
};

/* Gives the functions of `profile` the declarations that they have in `model`, ready to merge. */
void adopt_declarations(struct profile *profile, const struct profile *model, enum kinship kinship);

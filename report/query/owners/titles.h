/* A profile's title names a few of its commands, and counts the rest. */
#pragma once

#include "format/profile/profile.h"

/* What to show as its title, for the caller to free. It is not yet safe to show. */
char *profile_title(const struct profile *profile);

/* Release 0.1.0 listed the whole command line of every process that it attached to. */
void profile_shorten_title(struct profile *profile);

/* Gives a merge the titles of its files, unless they are all one. */
void profile_join_titles(struct profile *profile, const struct strtab *titles);

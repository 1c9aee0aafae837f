/* Tells apart the functions that would read alike. */
#pragma once

#include "format/profile/profile.h"

/*
 * Gives each the least title that parts it from the others in the table, sampled or not. Titles
 * travel with copies of functions, so call this once a profile is loaded or merged from several,
 * and a selection from it will read the same.
 */
void profile_tell_apart(struct profile *profile);

/* Adds the functions of `from` whose names `to` has too, so that they count as namesakes. */
void profile_add_namesakes(struct profile *to, const struct profile *from);

/*
 * For one of a series that is added up elsewhere, by name: its titles also part its functions from
 * those of the earlier ones. `seen` remembers them, and begins as an empty profile.
 */
void profile_tell_apart_in_series(struct profile *profile, struct profile *seen);

/* The profile's locations for script frames. A zeroed table is empty. */
#pragma once

#include "format/event/script.h"
#include "format/profile/profile.h"

struct script_locations {
    struct idmap functions; /* by key */
    struct idmap locations; /* by function and line */
    struct idmap scopes;    /* of Python source files, by the profile's string for the path */
};

void script_locations_deinit(struct script_locations *known);

uint32_t script_location(struct script_locations *known, struct profile *profile,
                         const struct script_frame *frame);

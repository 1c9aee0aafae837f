/* The profile's locations for script frames. A zeroed table is empty. */
#pragma once

#include "format/event/script.h"
#include "format/profile/profile.h"

struct script_locations {
    struct idmap functions; /* by key */
    struct idmap locations; /* by function and line */
    struct idmap scopes;    /* of Python source files, by the profile's string for the path */
    uint32_t generated_code;
};

void script_locations_deinit(struct script_locations *known);

uint32_t script_location(struct script_locations *known, struct profile *profile,
                         const struct script_frame *frame);

/* The native frame that stands for a run of generated code, as a loop does for an interpreter. */
uint32_t generated_code_location(struct script_locations *known, struct profile *profile);

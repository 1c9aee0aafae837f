/* Which frames of an interpreter's stacks to show. */
#pragma once

#include "format/profile/profile.h"

enum frame_choice {
    FRAMES_MIXED, /* all but the interpreter's plumbing */
    FRAMES_ALL,
    FRAMES_SCRIPT,
    FRAMES_NATIVE,
};

/* Rewrites the stacks that have script frames. With FRAMES_SCRIPT, others become one marker. */
void profile_choose_frames(struct profile *profile, enum frame_choice choice);

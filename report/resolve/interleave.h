/* Puts a sample's script frames among its native ones. */
#pragma once

#include "report/resolve/sites.h"

struct placed_frame {
    uint64_t depth; /* how many of the walk's frames lie above it */
    const struct script_frame *frame;
};
typedef VEC(struct placed_frame) placed_frame_vec;

/*
 * Replaces `placed` with the frames of all the sample's runtimes, outermost first. Those that
 * cannot have existed when the sample was taken are left out.
 */
void place_script_frames(struct sites *sites, const struct walk *walk, bool walk_is_whole,
                         const struct sample_event *sample, placed_frame_vec *placed);

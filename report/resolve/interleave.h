/* Puts a sample's script frames among its native ones. */
#pragma once

#include "report/resolve/sites.h"

/* Sets, for each script frame, how many of the walk's frames lie above it. Frames that cannot have
 * existed when the sample was taken get no entry. */
void place_script_frames(struct sites *sites, const struct walk *walk, bool walk_is_whole,
                         const struct sample_event *sample, u32_vec *depths);

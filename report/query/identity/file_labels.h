/* Names for source files that hold across builds in different places: the ends of their paths. */
#pragma once

#include "format/base/idmap.h"
#include "format/profile/profile.h"

/* A zeroed one names every file by its base name. */
struct file_labels {
    struct idmap folder_counts; /* by a hash of the base name */
};

void file_labels_deinit(struct file_labels *labels);

/* Makes the labels long enough to tell this profile's files apart. */
void file_labels_fit(struct file_labels *labels, const struct profile *profile);

/* A part of `path`. */
const char *file_label(const struct file_labels *labels, const char *path);

/*
 * The file that a recording is written to. It has its name from the start, so that a killed
 * recorder leaves it behind. But the command or another sprof may remove that name, or take it. So
 * the file is held open, and is put back at the end.
 */
#pragma once

#include <stdint.h>

#include "format/base/outfile.h"

struct recording_file {
    struct outfile out; /* its descriptor is -1 until it is open */
    char *rescue_path;  /* where it went if it could not be put back, or NULL */

    /* Private. */
    char *absolute_path; /* NULL for standard output, devices and FIFOs */
};

MUST_CHECK struct error *recording_file_open(struct recording_file *file, const char *path);
void recording_file_close(struct recording_file *file);

/* Gives it its name. An earlier file becomes PATH.old. */
MUST_CHECK struct error *recording_file_publish(struct recording_file *file);

/* Whether nobody else has cut it or added to it, given how much has been written. */
bool recording_file_is_intact(const struct recording_file *file, uint64_t size);

/* Call it when all is written. A stream is closed, so that its reader sees the end. */
void recording_file_finish(struct recording_file *file);

/*
 * Sees to it that the path leads to the finished recording. Another file there becomes PATH.old.
 * If that cannot be done, the error says where the recording is instead.
 */
MUST_CHECK struct error *recording_file_put_back(struct recording_file *file, bool *was_displaced);

/* Whether it would be lost when it is closed. */
bool recording_file_is_nameless(const struct recording_file *file);

/* A path that leads to this recording whatever becomes of its name. For the caller to free. */
char *recording_file_own_path(const struct recording_file *file);

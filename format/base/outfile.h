/* An output that takes its name only when it is committed, so a failure replaces nothing. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "format/base/error.h"

struct outfile {
    int fd;
    char *path;
    char *temporary; /* NULL once committed, and for standard output, devices and FIFOs */
    int folder;      /* where the temporary is */
};

/* "-" is standard output. The umask applies to `mode`. On failure there is nothing to close. */
MUST_CHECK struct error *outfile_open(struct outfile *file, const char *path, mode_t mode);

/* Gives the file its name; it stays open. With `keep_old`, an earlier one becomes PATH.old. */
MUST_CHECK struct error *outfile_commit(struct outfile *file, bool keep_old);

/* Gives it this name in its folder, unless that is taken: the error's code is then EEXIST. */
MUST_CHECK struct error *outfile_commit_new(struct outfile *file, const char *name);

/* Removes the file if it was not committed. */
void outfile_close(struct outfile *file);

/* Paths to write to, in folders such as /tmp where another user may have got there first. */
#pragma once

#include "format/base/error.h"

/*
 * Opens a path with O_PATH. In a folder that others can write, it follows no symbolic link, and
 * accepts no FIFO, unless that is this user's or the folder's owner's. If the path does not exist,
 * the error's code is ENOENT.
 */
MUST_CHECK struct error *shared_path_open(const char *path, int *fd);

/* The same test alone, which a path that does not exist passes. */
MUST_CHECK struct error *shared_path_check(const char *path);

/* Makes the folders that are missing on the way to a file, with the same care. */
MUST_CHECK struct error *shared_path_make_folders(const char *path);

/* Opens what that has found, for real. Returns -1 and sets errno. */
int shared_path_reopen(int fd, int flags);

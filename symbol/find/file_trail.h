/* The files that an answer came from, found or not, by which to tell that it still holds. */
#pragma once

#include <pthread.h>

#include "format/base/cursor.h"
#include "format/base/file.h"
#include "format/base/strtab.h"

/* Any thread may add to it. A zeroed one is empty. */
struct file_trail {
    pthread_mutex_t lock;
    struct strtab paths;
    struct buf entries;
    bool is_broken; /* the answer depended on something else too */
};

void file_trail_deinit(struct file_trail *trail);

/* Call it before reading the file. Both do nothing to a NULL trail. */
void file_trail_add(struct file_trail *trail, const char *path);
void file_trail_break(struct file_trail *trail);

/* Whether every file in a trail's entries is as it was. */
bool file_trail_holds(struct cursor entries);

/* Appends what changes whenever the file, or who may read it, does. */
void file_stamp_add(struct buf *out, const struct stat *status);

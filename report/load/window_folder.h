/* A folder of packed profiles, each named by the time at which its window began. */
#pragma once

#include "format/base/error.h"
#include "format/profile/profile.h"
#include "report/query/time_range.h"

struct window_file {
    uint64_t time; /* by the wall clock when listed; for a writer, of its birth by the steady one */
    char *name;
};

typedef VEC(struct window_file) window_file_vec;

struct window_folder {
    const char *path;
    uint64_t max_count, max_age; /* 0 for no limit */
    window_file_vec files;       /* the oldest first */
};

/* Makes the folder if need be. The path and limits must be set. Deinitialise it even on failure. */
MUST_CHECK struct error *window_folder_open(struct window_folder *folder);
void window_folder_deinit(struct window_folder *folder);

/* Adds a file, and removes those beyond the limits. */
MUST_CHECK struct error *window_folder_add(struct window_folder *folder,
                                           const struct profile *window);

/* Appends the paths, kept in `names`, that may hold some of the stretch, which it resolves. */
MUST_CHECK struct error *window_folder_choose(const char *path, struct time_range *range,
                                              struct strtab *names, text_vec *paths);

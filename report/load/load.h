/* From files to one profile. */
#pragma once

#include "report/resolve/resolver.h"

enum load_stage {
    LOAD_READING,
    LOAD_NAMING,
};

/* Written while loading, for another thread to show. Read and write its fields atomically. */
struct load_progress {
    enum load_stage stage;
    uint64_t bytes_done, bytes_total; /* of the current file; the total is 0 for a pipe */
    struct download_status downloads;
};

/* For the caller to free. */
char *load_progress_text(const struct load_progress *progress);

struct load_options {
    struct resolver_options resolver;
    struct load_progress *progress;
    const char *value;   /* what is wanted of files that have several, or NULL */
    u32_vec dispensable; /* the indexes of files that a note may stand in for */
};

/* Merges files of any format into `profile`, which must be empty. Errors name the file. */
MUST_CHECK struct error *profile_load(struct profile *profile, const text_vec *paths,
                                      const struct load_options *options);

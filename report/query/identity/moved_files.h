/* Which source files of one profile are those of another, under a different root. */
#pragma once

#include "format/base/strtab.h"

enum file_use {
    FILE_COMPILED,
    FILE_SCRIPT,
    FILE_RUN_SCRIPT, /* its top level has samples, as that of a main script always does */
};

/* A zeroed one is empty. Paths are strings. Index 0 is the profile to match, and 1 its model. */
struct moved_files {
    u32_vec files[2];
    struct idmap uses[2]; /* by path, one more than its enum file_use */
    struct idmap matches;
};

void moved_files_deinit(struct moved_files *moved);
void moved_files_add(struct moved_files *moved, bool is_of_model, uint32_t path, enum file_use use);

/* Unless `expects_moves`, a script has moved only with its main script or a folder of its tree. */
void moved_files_match(struct moved_files *moved, const struct strtab *strings, bool expects_moves);

/* The path in the model, or else the same. */
uint32_t moved_files_find(const struct moved_files *moved, uint32_t path);

/* Which source files of one profile are those of another, under a different root. */
#pragma once

#include "format/base/strtab.h"

struct listed_file {
    uint32_t path; /* a string */
    bool is_script;
};

/* A zeroed one is empty. Index 0 is the profile that is being matched, and 1 its model. */
struct moved_files {
    VEC(struct listed_file) files[2];
    struct idmap listed[2];
    struct idmap matches;
};

void moved_files_deinit(struct moved_files *moved);
void moved_files_add(struct moved_files *moved, bool is_of_model, uint32_t path, bool is_script);
void moved_files_match(struct moved_files *moved, const struct strtab *strings);

/* The path in the model, or else the same. */
uint32_t moved_files_find(const struct moved_files *moved, uint32_t path);

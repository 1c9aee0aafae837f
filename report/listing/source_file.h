/* The text of source files, wherever their tree has moved to. */
#pragma once

#include "format/base/buf.h"

struct source_file {
    char *path; /* where it was found; NULL if it was not */
    uint64_t mtime;
    struct buf text;
    u32_vec line_starts;
};

/* Tries each of `directories` with ever shorter ends of the path, and then the path itself. */
void source_file_open(struct source_file *file, const char *path, const text_vec *directories);
void source_file_close(struct source_file *file);

/* Appends a line, counted from 1, if there is one: safe to print, and with tabs expanded. */
void source_file_add_line(const struct source_file *file, uint32_t line, struct buf *out);

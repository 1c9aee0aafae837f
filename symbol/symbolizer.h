/* From ELF addresses in one module to functions, lines and inlined calls. Not thread-safe. */
#pragma once

#include "symbol/declaration.h"
#include "symbol/module/module.h"

/* Its strings live as long as the symbolizer, and are never NULL. */
struct source_frame {
    const char *name;
    const char *system_name;
    const char *file;
    uint32_t line, start_line;
    struct source_declaration declaration; /* with or without lines */
    bool unnamed;                          /* the name is only the module and an offset */
};

struct symbol_query {
    uint64_t elf_address;
    uint32_t tag; /* the caller's */
    /* The answer: the physical function, then each call inlined into it. At least one. */
    uint32_t first_frame, frame_count;
};

struct symbol_batch {
    VEC(struct symbol_query) queries;
    VEC(struct source_frame) frames;
};

struct symbolizer;

/* The module must have a binary. Files and lines cost more than names, so they are optional. */
struct symbolizer *symbolizer_create(struct module *module, bool with_lines);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Does the slow loading, which otherwise happens on first use. */
void symbolizer_prepare(struct symbolizer *symbolizer);

/* Answers every query, and reorders them. */
void symbolizer_run(struct symbolizer *symbolizer, struct symbol_batch *batch);

/* Why the debug information is unusable, or NULL. */
const char *symbolizer_problem(const struct symbolizer *symbolizer);

void symbol_batch_deinit(struct symbol_batch *batch);

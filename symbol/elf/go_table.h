/* The table of functions that Go's runtime needs, and so stripping leaves. From Go 1.18 on. */
#pragma once

#include "symbol/elf/elf_file.h"

/* It borrows from the file, and is constant. Addresses are ELF addresses. */
struct go_table {
    const struct elf_file *file;
    bool has_start_lines; /* from Go 1.20 */
    uint8_t code_unit;    /* in bytes: what its tables count code in */
    uint64_t function_count;
    uint64_t text_start;
    uint64_t function_data; /* 0 if it could not be found; inlined calls are then not known */
    struct cursor names, units, files, values, functions;
};

struct go_function {
    uint64_t start, end;
    const char *name;
    bool is_outermost;
    bool writes_sp; /* its frame size does not tell where its caller is */
    bool is_assembly;
    struct cursor record;
};

struct go_frame {
    const char *name, *file;
    uint32_t line;
};
typedef VEC(struct go_frame) go_frame_vec;

/* Whether the file bears the mark of Go's linker, even if it has no section headers. */
bool has_go_mark(const struct elf_file *file);

/* False if the file has no such table. */
bool go_table_open(struct go_table *table, const struct elf_file *file);

bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *function);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* The bytes between the stack pointer and the return address. Negative if that is not known. */
int64_t go_frame_size(const struct go_table *table, const struct go_function *function,
                      uint64_t address);

/* Appends the frames at the address, innermost first. False if inlined calls are missing. */
bool go_frames_at(const struct go_table *table, const struct go_function *function,
                  uint64_t address, go_frame_vec *frames);

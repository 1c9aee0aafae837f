/*
 * The contents of one binary, shared by every process that maps it. Each part is loaded on first
 * use and then constant, and any thread may ask for it.
 */
#pragma once

#include <pthread.h>

#include "format/base/strtab.h"
#include "format/event/event.h"
#include "symbol/elf/elf_file.h"
#include "symbol/elf/go_table.h"
#include "symbol/elf/symtab.h"
#include "symbol/find/search.h"

#define VDSO_PATH "[vdso]"

enum module_kind {
    MODULE_FILE,
    MODULE_VDSO,
    MODULE_ANONYMOUS, /* code made at run time; its "file offsets" are runtime addresses */
};

struct module {
    uint32_t index; /* dense, so that users can keep their own data beside modules */
    enum module_kind kind;
    const char *path; /* the first that it was seen at */
    struct file_identity identity;
    uint32_t pid; /* that made an anonymous module */
    const struct search *search;

    /* Private. */
    pthread_mutex_t lock;
    text_vec paths;
    unsigned loaded_parts;
    struct elf_file *binary, *debug_file, *mini_debug_file;
    struct error *problem, *mini_debug_problem;
    struct go_table go_table;
    bool has_go_table;
    struct symtab unwind_ranges, symbols;
};

/* A zeroed set is empty. One thread at a time may use it. */
struct module_set {
    VEC(struct module *) modules;
    struct strtab keys, paths;
    struct search search; /* set it before the first module is found */
};

void module_set_deinit(struct module_set *set);

/* The module that a mapping shows. It lives as long as the set. */
struct module *module_set_find(struct module_set *set, uint32_t pid, const struct map_event *map);

/* Destroys the modules that are not marked, by index, and renumbers the rest. */
void module_set_keep(struct module_set *set, const bool *is_kept);

/* The vDSO has no file, so recordings carry its image. */
void module_set_provide_vdso(struct module_set *set, const uint8_t *bytes, size_t size);

/* Every 64-bit process on a machine has the same one. Empty if there is none. */
struct cursor own_vdso(void);

/* NULL if the recorded build cannot be found. */
const struct elf_file *module_binary(struct module *module);

/* Why there is no binary, or NULL. */
const char *module_problem(struct module *module);

/* Whichever file holds the debug information: a separate one, the binary itself, or NULL. */
const struct elf_file *module_debug_file(struct module *module);

/* NULL unless it is a Go program. */
const struct go_table *module_go_table(struct module *module);

/* By ELF address, and empty if there is no binary. */
const struct symtab *module_unwind_ranges(struct module *module);
const struct symtab *module_symbols(struct module *module);

/* The extent of the function there, by the unwind table if that has it. NULL if nothing tells. */
const struct symbol *module_function_at(struct module *module, uint64_t elf_address);

/* Why the symbols that the binary holds in compressed form could not be read, or NULL. */
const char *module_mini_debug_problem(struct module *module);

/* Tells an interpreter's plumbing from the work that it does for a script. */
#pragma once

#include "format/profile/profile.h"
#include "symbol/runtime/runtime.h"
#include "symbol/symbolizer.h"

struct interpreter_roles {
    const struct runtime *runtime; /* NULL if the module holds no interpreter */
    struct symtab methods;
};

/* The module must have a binary. If that is no interpreter, no frame gets a role. */
void interpreter_roles_init(struct interpreter_roles *roles, struct module *module);
void interpreter_roles_deinit(struct interpreter_roles *roles);

/* Names a physical frame after the built-in function that it is, if it lacks a name of its own. */
void name_builtin(const struct interpreter_roles *roles, uint64_t elf_address, bool bare,
                  struct source_frame *frame);

/* The ELF address of the loop that the binary's interpreter may run through trampolines, or 0. */
uint64_t loop_behind_trampolines(const struct elf_file *file);

enum function_role role_of(const struct interpreter_roles *roles, uint64_t elf_address,
                           const struct source_frame *frame, bool is_inlined);

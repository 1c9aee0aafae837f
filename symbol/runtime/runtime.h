/* Recognises the binary that holds a Python or Ruby interpreter. */
#pragma once

#include "symbol/elf/elf_file.h"

enum interpreter_kind {
    INTERPRETER_NONE,
    INTERPRETER_PYTHON,
    INTERPRETER_RUBY,
};

/* The addresses are ELF addresses, and 0 where the binary does not tell. */
struct interpreter {
    enum interpreter_kind kind;
    unsigned major, minor; /* 0 if unknown */
    bool is_preview;       /* an alpha or a beta, whose structures still change */
    uint64_t state;        /* _PyRuntime, or ruby_current_vm_ptr */
    uint64_t eval_loop;    /* Python's */
    uint64_t data_start, data_size;
};

struct interpreter interpreter_in(const struct elf_file *file);

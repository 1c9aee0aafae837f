/*
 * The language runtimes that sprof knows, as far as their binaries tell: one row for each. A binary
 * may hold several, and so may a process. record/runtime/runtime_ops.h has what reads a live one.
 */
#pragma once

#include "format/arch/stack_switch.h"
#include "symbol/module/module.h"

enum runtime_id {
    RUNTIME_PYTHON,
    RUNTIME_RUBY,
    RUNTIME_GO,
    RUNTIME_PHP,
    RUNTIME_HOTSPOT,
    RUNTIME_V8,
    RUNTIME_OTEL, /* it has only labels */
    /* These are only told of. */
    RUNTIME_PERL,
    RUNTIME_LUA,
    RUNTIME_DOTNET,
    RUNTIME_BEAM,
    RUNTIME_COUNT,
};

#define MAX_RUNTIME_FACTS 48

/* One runtime in one binary. The addresses are ELF addresses, and 0 where it does not tell. */
struct runtime_image {
    const struct runtime *runtime;
    unsigned major, minor; /* 0 if unknown */
    bool is_preview;       /* an alpha or a beta, whose structures still change */
    const char *obstacle;  /* why this build cannot be read, whatever its version; or NULL */
    uint64_t state;        /* the variable that leads to its threads */
    uint64_t eval_loop;    /* the function that runs scripts */
    uint64_t entry;        /* a small function that is on the stack whenever a script runs, or 0 */
    uint64_t eval_loop_size; /* 0 unless a thread that is in it must have script frames */
    uint64_t data_start, data_size;
    uint64_t facts[MAX_RUNTIME_FACTS]; /* what else it publishes; its own header numbers them */
};

/* A frame at one address, by a runtime's own tables. */
struct runtime_frame {
    uint64_t function, function_end; /* ELF addresses */
    enum stack_switch stack_switch;
    bool is_outermost; /* on its own stack */
    bool writes_sp;    /* its size may not tell where its caller is */
    bool is_assembly;  /* it may keep its return address anywhere */
    bool is_injected;  /* a signal handler has made it look called by the interrupted code */
    int64_t size;      /* by how much it has lowered the stack pointer; negative if unknown */
};

/* All but the first three members are optional. Lists end in NULL. */
struct runtime {
    enum runtime_id id;
    const char *name;
    bool (*detect)(const struct elf_file *file, struct runtime_image *image);

    bool has_one_number;  /* for its version */
    bool has_perf_map;    /* it can name its code by itself */
    const char *own_heap; /* what --heap cannot see of it, to follow its name */
    const char *advice;   /* what helps where its frames cannot be read */

    /* For an interpreter: how the names of its native functions begin, by what they do. */
    const char *const *work;     /* for a script, such as collecting garbage */
    const char *const *plumbing; /* nothing but run scripts */
    bool is_work_otherwise;      /* the others are no mere helpers of their callers */
    /* Fills and finishes a table of the functions that scripts can call. */
    void (*list_builtins)(struct symtab *builtins, const struct elf_file *file,
                          const struct symtab *unwind_ranges);
    const char *builtin_suffix;
    /* Whether a name in a perf map is that of a stub which only calls the loop, from two words. */
    bool (*is_trampoline)(const char *name);
    /* For a library whose tasks share a thread's stack, so that no unwind data ends theirs. */
    bool (*starts_tasks)(const struct elf_file *file);
    bool (*task_starts_at)(struct module *module, uint64_t elf_address);
    bool (*task_switches_at)(struct module *module, uint64_t elf_address); /* neither is whole */

    /* For one whose tasks wait without a thread. */
    const char *const
        *scheduler_files;        /* parts of the paths of scripts and modules that run them */
    const char *const *idles_in; /* the native functions that look for one to run */

    /*
     * For one that compiles to native code, with frames and stacks of its own making. Its code
     * keeps frame pointers, and it has a rule for every return address that it plants.
     */
    bool (*owns_frames)(struct module *module);
    bool (*frame_at)(struct module *module, uint64_t elf_address, struct runtime_frame *frame);
    const char *const *entry_functions; /* that only start-up code can be above */
    const char *const *waits_in;        /* how the names begin that every wait passes through */
};

extern const struct runtime python_runtime, ruby_runtime, go_runtime, php_runtime, hotspot_runtime,
    v8_runtime, otel_runtime, perl_runtime, lua_runtime, dotnet_runtime, beam_runtime;

/* What follows the first such text among the file's constants. Empty if there is none. */
struct cursor runtime_text_after(const struct elf_file *file, const char *text);

/* Takes "MAJOR.MINOR", or just the first, from the start of the text. */
void runtime_take_version(struct cursor *text, struct runtime_image *image);

/* Returns how many the file holds. */
size_t runtimes_in(const struct elf_file *file, struct runtime_image images[RUNTIME_COUNT]);

/* The runtime whose own tables describe the module's frames, or NULL. */
const struct runtime *runtime_owning_frames(struct module *module);

/* The runtime whose tasks begin in this file, or NULL. */
const struct runtime *runtime_starting_tasks(const struct elf_file *file);

bool is_runtime_entry_function(const char *name);
bool is_runtime_trampoline(const char *name);
bool is_runtime_wait_function(const char *name);
bool is_runtime_idle_function(const char *name);
bool is_scheduler_file(const char *path);

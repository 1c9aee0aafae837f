/* Decides how to unwind at each address of one module, from the best source that it has. */
#pragma once

#include "format/eh_frame.h"
#include "report/resolve/rules/debug_frame.h"
#include "unwind/walk.h"

struct module_rules {
    struct module_code code;
    const struct runtime *task_starter; /* whose tasks begin in this module, or NULL */
    struct frame_index frame_index;
    Elf *elf; /* NULL until libdw is needed */
    Dwarf_CFI *eh_frame;
    struct debug_frame debug_frame;
};

/* The module must have a binary. */
void module_rules_init(struct module_rules *rules, struct module *module, const struct arch *arch,
                       struct arena *arena);
void module_rules_deinit(struct module_rules *rules);

void module_rules_describe(struct module_rules *rules, uint64_t elf_address, enum address_kind kind,
                           struct code_site *site);

/* Whether only start-up code can be above the function at this address. */
bool module_rules_is_entry(struct module_rules *rules, uint64_t elf_address);

/* At the instruction that begins at `elf_address`, in the function that holds `inside`. */
struct frame_size module_rules_frame_size(struct module_rules *rules, uint64_t elf_address,
                                          uint64_t inside);

/* The name of the stub that the call which returns to `elf_address` goes to, or NULL. */
const char *module_rules_stub_called(struct module_rules *rules, uint64_t elf_address);

/*
 * Whether the call that returns to `elf_address` leads to the function that holds `callee`. For a
 * callee in another module, give 0.
 */
enum likelihood module_rules_calls(struct module_rules *rules, uint64_t elf_address,
                                   uint64_t callee);

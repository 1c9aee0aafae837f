/* Finds the direct calls that lead to a function, by reading all the code of a module. */
#pragma once

#include "format/base/idmap.h"
#include "symbol/module/maps.h"
#include "unwind/code_map.h"

/* What has been found so far. It must not outlive the modules. A zeroed one is empty. */
struct caller_index {
    struct idmap by_callee;
};

void caller_index_deinit(struct caller_index *index);

struct callee {
    uint32_t key; /* the same whenever the rest is */
    struct module *module;
    uint64_t elf_address; /* anywhere in it */
};

/* Appends the calls from all that is mapped. The CPU's instructions must be of one size. */
void callers_list(struct caller_index *index, const struct arch *arch, const struct maps *maps,
                  struct callee callee, call_site_vec *calls);

/* Whether a stub of this name is for the function that holds the address. */
bool stub_is_for(const char *stub, struct module *module, uint64_t elf_address);

/*
 * Everything that has been worked out about addresses, cached by module and file offset, so that a
 * remap invalidates nothing and processes share the work.
 */
#pragma once

#include "format/base/pool.h"
#include "format/profile/profile.h"
#include "report/resolve/jit_table.h"
#include "report/resolve/rules/callers.h"
#include "report/resolve/rules/module_rules.h"
#include "report/resolve/script/roles.h"
#include "symbol/module/address_spaces.h"
#include "symbol/symbolizer.h"

/* The function that holds a site, as far as the unwind data tells. */
struct site_function {
    uint64_t file_offset; /* 0 if it does not */
    bool is_cold_part;    /* it is entered with another function's frame */
};

struct named_frame {
    struct source_frame source;
    enum function_role role;
};

struct site {
    struct code_site code;
    uint32_t location; /* in the profile, once a stack has used it */
    struct module_sites *module_sites;
    uint64_t file_offset; /* where it is named; for the kernel, the address */

    bool has_frame_size, has_function;
    struct site_function function;
    uint32_t jit_symbol; /* one more than its index, if it was known when the site was made */
    uint32_t number;
    struct frame_size frame_size;
    const struct named_frame *frames; /* the symbolizer's answer, which outlasts a profile */
    uint32_t frame_count;
    uint64_t leaf_samples; /* in periods, since it was last counted in the profile's quality */
};

struct module_sites {
    struct module *module;   /* NULL for the kernel */
    uint32_t profile_module; /* 0 until the profile lists it */
    uint64_t load_address;
    struct idmap by_offset;
    VEC(struct site *) located; /* those that have a location in the profile */
    bool has_binary;
    struct module_rules rules;
    uint64_t loop_frame_size; /* of an interpreter's loop, once it has been seen */
    bool has_sought_loop;
    uint64_t loop; /* the ELF address of one that trampolines may call, or 0 */

    /* Naming runs on other threads: the loading at once, the rest when the addresses are in. */
    pthread_mutex_t symbolizer_lock;
    struct symbolizer *symbolizer;
    struct interpreter_roles roles;
    bool has_roles, has_split_parts;
    struct symbol_batch batch;
    struct job prepare_job, name_job;
};

#define RECENT_SITE_BITS 14

/* A short cut from a runtime address, past the maps. */
struct recent_site {
    uint64_t address;
    uint64_t state; /* the generation of the maps, and the kind of address */
    struct site *site;
};

struct sites {
    struct code_map code_map; /* of the process whose `space`, `pid` and `time` are set */
    struct address_space *space;
    uint32_t pid;
    uint64_t time;
    const struct jit_table *jit;
    const struct arch *arch;
    struct profile *profile;
    bool with_lines, has_scripts;
    VEC(struct module_sites *) by_module; /* by the module's index; NULL until it is hit */
    struct module_sites kernel;
    struct recent_site *recent;
    struct arena arena;
    uint32_t site_count;
    struct idmap call_verdicts; /* by the numbers of two sites: one more than the likelihood */
    struct caller_index callers;
    struct pool *pool;
};

/* It must not move, nor outlive the modules. `profile` may be replaced after name_sites. */
void sites_init(struct sites *sites, struct profile *profile, const struct jit_table *jit,
                const struct arch *arch, bool with_lines);
void sites_deinit(struct sites *sites);

struct site *sites_kernel_site(struct sites *sites, uint64_t address);

static inline struct site *site_of(const struct code_site *code)
{
    return CONTAINER_OF(code, struct site, code);
}

uint32_t sites_profile_module(struct sites *sites, struct module_sites *module_sites);

/* The location has no frames until name_sites. */
static inline uint32_t site_location(struct sites *sites, struct site *site)
{
    if (!site->location) {
        site->location = profile_add_location(
            sites->profile, sites_profile_module(sites, site->module_sites), site->file_offset);
        VEC_PUSH(&site->module_sites->located, site);
    }
    return site->location;
}

struct site_function site_function(struct site *site);

/* Whether only start-up code can be above this site. */
bool site_is_entry(const struct site *site);

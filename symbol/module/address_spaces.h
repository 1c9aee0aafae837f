/* The maps of every live process, kept up to date from events. A zeroed table is empty. */
#pragma once

#include "symbol/module/maps.h"

struct address_space {
    struct maps maps;
    uint64_t generation; /* unique to this state of these maps */
    struct idmap threads;
};

struct address_spaces {
    struct module_set modules;
    struct idmap by_pid;
    uint64_t generation;
};

void address_spaces_deinit(struct address_spaces *spaces);

/* Ignores the events that do not change any maps. */
void address_spaces_apply(struct address_spaces *spaces, const struct event *event);

/* Empty for a process not heard of. Valid until its last thread exits. */
struct address_space *address_space_of(struct address_spaces *spaces, uint32_t pid);

/* By index, whether each module is the vDSO or mapped by some process. For the caller to free. */
bool *address_spaces_used_modules(const struct address_spaces *spaces);

/* How much there is that a sweep might free. */
static inline size_t address_spaces_size(const struct address_spaces *spaces)
{
    return spaces->modules.modules.count + spaces->by_pid.count;
}

/* Destroys the others, and renumbers those. */
void address_spaces_sweep(struct address_spaces *spaces);

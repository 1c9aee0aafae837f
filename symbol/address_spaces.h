/* The maps of every live process, kept up to date from events. A zeroed table is empty. */
#pragma once

#include "symbol/maps.h"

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

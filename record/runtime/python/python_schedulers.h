/* What asyncio's reader and that of greenlets share. */
#pragma once

#include "record/runtime/python/python_kinds.h"

/* Tasks are read in batches, each of which is then checked to have stood still. */
#define TASK_BATCH_SIZE 64
#define MAX_TASK_DEPTH 1024

/* Looks for their modules now and then, until both are found. */
const struct python_schedulers *python_find_schedulers(struct python_walk *python);

/* A list in which each node begins with the addresses of the next and of the one before. */
struct python_ring {
    uint64_t head;
    bool backwards;
    size_t limit;
};

/*
 * Appends the nodes of a list that may change meanwhile. False if it gave up, or came to the limit,
 * before it was round.
 */
bool python_list_nodes(struct remote *remote, struct python_ring ring, u64_vec *nodes);

void sort_addresses(u64_vec *addresses);

/* A word that changes when its task runs. */
struct telltale {
    uint64_t address, value;
};

static inline struct telltale telltale_at(struct remote *remote, uint64_t address)
{
    return (struct telltale){address, remote_word(remote, address)};
}

static inline bool telltale_holds(struct remote *remote, struct telltale telltale)
{
    return !telltale.address || remote_word(remote, telltale.address) == telltale.value;
}

/* "await Queue.get", where that is a function of the scheduler's; else "await" and `otherwise`. */
void name_awaited(const struct script_function *innermost, const char *otherwise, struct buf *out);

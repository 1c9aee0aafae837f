/*
 * Code that a program has copied over itself, to have it on huge pages. The kernel then shows
 * anonymous memory, or some scratch file, where the binary was mapped. A JIT may have been given
 * the addresses of an unloaded library too, so such memory is taken for a binary's code only where
 * that code would lie, and only if it holds the same bytes.
 */
#pragma once

#include "record/proc/binaries.h"
#include "record/proc/memory_map.h"

enum move_verdict {
    MOVE_NONE,
    MOVE_UNDECIDED, /* it agrees as far as it has been filled, or could not be read */
    MOVE_FOUND,
};

/*
 * Compares the memory of `mapping` with the binary that `origin` shows some part of, or did. With
 * MOVE_FOUND, `moved` is the mapping of the binary that it stands for, which may be the smaller.
 */
enum move_verdict moved_code_check(struct binaries *binaries, const struct event *mapping,
                                   const struct map_event *origin, struct event *moved);

/* The same where the origin is not known: it is sought beside `area`, and in the program. */
bool moved_code_find(struct binaries *binaries, const struct event *mapping,
                     const struct memory_map *map, const struct memory_area *area,
                     struct event *moved);

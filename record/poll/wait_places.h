/*
 * Tells where a woken thread waits for its CPU, which the kernel does not show. Its stack stands
 * still, so it is compared with those that the thread has been seen blocked in. Any call made since
 * would have replaced a return address, so at most one of them can have all its addresses of code
 * still in place.
 */
#pragma once

#include "format/base/idmap.h"
#include "format/event/event.h"
#include "record/poll/probe.h"
#include "record/proc/memory_map.h"

struct code_word {
    uint64_t address, value;
};

struct wait_place {
    struct blocked_at at;
    VEC(struct code_word) words; /* ascending */
};

/* One thread's. It may be zeroed. */
struct wait_places {
    VEC(struct wait_place) places; /* the last seen comes last */
};

struct address_range {
    uint64_t start, end;
};

/* What all threads of a poller share. It may be zeroed. */
struct place_finder {
    struct idmap code_by_pid; /* of a recent moment */
    uint64_t forgets_at;
    VEC(uint64_t) stack;
};

void wait_places_deinit(struct wait_places *places);
void place_finder_deinit(struct place_finder *finder);

/* `sample` has the stack of a thread that is blocked `at`. */
void wait_places_add(struct wait_places *places, struct place_finder *finder,
                     const struct blocked_at *at, const struct event *sample);

/* False unless the thread's stack is like those of exactly one stack pointer. */
bool wait_places_find(const struct wait_places *places, struct place_finder *finder, uint32_t tid,
                      struct blocked_at *at);

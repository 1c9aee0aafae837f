/*
 * Stands between a sampler and its consumer. It keeps each process's maps, and adds what the
 * stream lacks: mappings that the kernel did not announce, the binary behind moved code, the vDSO,
 * and the names of kernel and JIT code.
 */
#pragma once

#include "record/proc/binaries.h"
#include "record/stream/jit_watch.h"
#include "record/stream/kernel_names.h"
#include "record/stream/move_watch.h"
#include "symbol/module/address_spaces.h"

struct jit_finding {
    uint64_t pc;
    uint32_t pid, flags;
};

struct enricher {
    struct event_sink sink;   /* the sampler's */
    struct event_sink outlet; /* for events that are complete */
    struct event_sink *consumer;
    struct binaries *binaries;
    struct address_spaces spaces; /* up to date when the consumer gets an event */
    struct kernel_names *kernel_names;
    struct jit_watch jit;
    struct move_watch moves;
    uint64_t time; /* of the latest event */
    uint64_t next_rescan;
    bool vdso_sent;
    struct jit_finding jit_findings[1021];
};

void enricher_init(struct enricher *enricher, struct binaries *binaries,
                   struct event_sink *consumer);
void enricher_deinit(struct enricher *enricher);

/* Sends what has been worked out in the background. With `finally`, waits for all of it. */
MUST_CHECK struct error *enricher_catch_up(struct enricher *enricher, bool finally);

/* Reads every process's maps again, after their records have been lost. */
MUST_CHECK struct error *enricher_rescan(struct enricher *enricher);

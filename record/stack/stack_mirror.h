/*
 * Carries stacks from a sampling thread to the consumer as differences. Most of a deep stack does
 * not change, and comparing it once, while it is in the cache, is far cheaper than copying it into
 * a queue and reading it back. Each side keeps every thread's last stack; zero it to begin.
 */
#pragma once

#include "format/base/idmap.h"
#include "format/base/vec.h"
#include "format/event/event.h"

/* Stands in for the words of a sample's first region. */
struct stack_patch {
    bool is_used;
    bool restart;       /* the sender has forgotten every thread */
    size_t word_count;  /* of the region */
    size_t fresh_count; /* the first words, which have nothing to differ from */
    size_t change_count;
};

#define MAX_MIRROR_BYTES (128 * MIB)

struct mirror_sender {
    size_t budget; /* in bytes; 0 for the most */
    struct idmap by_tid;
    size_t bytes;
    uint64_t next_restart;
    u64_vec payload;
    u32_vec indexes;
};

void mirror_sender_deinit(struct mirror_sender *sender);

/* Replaces the region's words with a patch's, which borrow from the sender until its next use. */
struct stack_patch mirror_send(struct mirror_sender *sender, struct event *sample);

struct mirror_receiver {
    VEC(struct idmap) streams; /* for each sender, by thread */
    struct idmap last_stream;  /* by thread: one more than the sender of its last sample */
};

void mirror_receiver_deinit(struct mirror_receiver *receiver);

/* Restores the region, and says what changed. Every sample of a sender must come here, in order. */
void mirror_receive(struct mirror_receiver *receiver, size_t stream,
                    const struct stack_patch *patch, struct event *sample);

/* The thread's latest sample was not passed on, so the next is no change from it. */
void mirror_skip(struct mirror_receiver *receiver, uint32_t tid);

/*
 * Hand-written assembly may find its frame by a number in a register, or by a word below the stack
 * pointer. A recording keeps neither, so such a rule is applied while the thread's values are at
 * hand, and only its result is kept: an address on the stack. Any thread may use the table.
 */
#pragma once

#include <pthread.h>

#include "format/base/arena.h"
#include "format/base/vec.h"
#include "format/event/event.h"
#include "symbol/elf/elf_file.h"
#include "unwind/rule.h"

#define MAX_LEAF_RULE_OPS 10

struct leaf_rule {
    uint64_t start, end; /* ELF addresses */
    bool reads_below_sp;
    size_t op_count;
    struct expr_op ops[MAX_LEAF_RULE_OPS];
};
typedef VEC(struct leaf_rule) leaf_rule_vec;

/* Appends the binary's rules of that kind. */
void leaf_rules_find(const struct elf_file *file, leaf_rule_vec *found);

/* A constant copy in `arena`. NULL if there are none. */
const struct leaf_rules *leaf_rules_keep(const leaf_rule_vec *found, struct arena *arena);

struct placed_leaf_rules {
    const struct leaf_rules *rules;
    uint64_t bias; /* from their ELF addresses to runtime ones */
};

/*
 * It knows addresses, and not processes. So a fork needs no care, and a result for another
 * process's code at the same address does no harm: no rule of that code asks for it.
 */
struct leaf_frames {
    pthread_mutex_t lock;
    VEC(struct placed_leaf_rules) placed; /* the one that was used last comes last */
    bool has_any;                         /* atomic */
};

void leaf_frames_init(struct leaf_frames *frames);
void leaf_frames_deinit(struct leaf_frames *frames);

void leaf_frames_place(struct leaf_frames *frames, const struct leaf_rules *rules, uint64_t bias);

/*
 * Sets the `leaf_cfa` of a sample whose stack is complete, if it is in such code. Returns whether
 * it read from the target, which is sound only while the thread stands still.
 */
bool leaf_frames_apply(struct leaf_frames *frames, struct event *sample);

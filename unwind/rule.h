/* How to get from a frame to its caller: one address's unwind data, as far as a walk needs it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "format/arch/arch.h"
#include "format/base/arena.h"

/* One operation of a DWARF expression. */
struct expr_op {
    uint8_t code;
    uint32_t position; /* in the encoded expression, which is what branches count in */
    uint64_t operand, second_operand;
};

enum {
    BASE_CFA = MAX_REGISTERS, /* the caller's stack pointer */
    BASE_EXPRESSION,
};

/* A value: base + offset, or with `load`, the word stored at that address. */
struct recipe {
    uint8_t target; /* the register that gets it */
    uint8_t base;   /* a register of this frame, BASE_CFA or BASE_EXPRESSION */
    bool load;
    uint8_t op_count;
    int32_t offset;
    const struct expr_op *ops;
};

struct unwind_rule {
    bool outermost;    /* there is no caller */
    bool signal_frame; /* the caller was interrupted, and may be on another stack */
    bool guessed;      /* it does not come from unwind data */
    bool cfa_is_floor; /* the caller's stack pointer may be higher */
    uint8_t recipe_count;
    struct recipe cfa;
    struct recipe recipes[]; /* for the return address and each register that changes */
};

/* Nearly every rule is of this form, as far as the stack and frame pointers go. */
struct plain_rule {
    uint32_t cfa_offset;
    int16_t return_offset; /* from the CFA to the saved return address; 0 for any other form */
    int16_t fp_offset;     /* likewise to the saved frame pointer; 0 if that is unchanged */
    bool from_fp;          /* the CFA is above the frame pointer, and not the stack pointer */
    bool is_link_leaf;     /* the link register has the return address, and only sp changes */
};

/* `rule` may be NULL. */
struct plain_rule rule_as_plain(const struct unwind_rule *rule, const struct arch *arch);

/* Room for any rule, to build one in. */
union rule_draft {
    struct unwind_rule rule;
    char room[sizeof(struct unwind_rule) + MAX_REGISTERS * sizeof(struct recipe)];
};

extern const struct unwind_rule outermost_rule;

static inline void rule_add(struct unwind_rule *rule, struct recipe recipe)
{
    rule->recipes[rule->recipe_count++] = recipe;
}

static inline void rule_add_saved(struct unwind_rule *rule, uint8_t target, int32_t offset_from_cfa)
{
    rule_add(rule,
             (struct recipe){
                 .target = target, .base = BASE_CFA, .load = true, .offset = offset_from_cfa});
}

/* The offset from the CFA to a record of frame pointer and return address, or 0 if it has none. */
int32_t rule_record_offset(const struct unwind_rule *rule, const struct arch *arch);

/* Whether the return address is read from the link register. */
static inline bool rule_needs_link(const struct unwind_rule *rule, const struct arch *arch)
{
    return arch_has_link_register(arch) && rule->recipe_count && !rule->recipes[0].load &&
           rule->recipes[0].base == arch->return_column;
}

const struct unwind_rule *rule_keep(const struct unwind_rule *rule, struct arena *arena);

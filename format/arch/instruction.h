/* What an instruction does to the stack and to the flow of control, on any CPU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum effect {
    EFFECT_NONE,
    EFFECT_PUSH, /* `reg`, if it is one that unwinding tracks */
    EFFECT_POP,
    EFFECT_MOVE_SP,    /* by `amount` */
    EFFECT_SP_FROM_FP, /* sp = fp + amount */
    EFFECT_FP_FROM_SP, /* fp = sp + amount */
    EFFECT_SP_UNKNOWN, /* alloca, realignment, a switch of stacks */
    EFFECT_FP_UNKNOWN,
    EFFECT_LEAVE,
    EFFECT_STORE, /* `reg` to sp + amount */
    EFFECT_LOAD,
    EFFECT_SET_CONSTANT,        /* `reg` = amount, or something unknown if that is 0 */
    EFFECT_MOVE_SP_BY_REGISTER, /* by `reg` * amount */
    EFFECT_COPY_LINK,           /* `reg` = the link register */
    /* The rest change the flow, and from EFFECT_JUMP on they never go to the next instruction. */
    EFFECT_CALL,          /* to the next instruction + amount */
    EFFECT_CALL_INDIRECT, /* through a slot at the next instruction + amount, unless that is 0 */
    EFFECT_BRANCH,
    EFFECT_JUMP,
    EFFECT_JUMP_INDIRECT,
    EFFECT_JUMP_THROUGH_SLOT, /* as PLT stubs and tail calls to other modules do */
    EFFECT_RETURN, /* where there is a link register, this and the last lead on to `reg` */
    EFFECT_TRAP,
};

#define NO_REGISTER 0xff

struct instruction {
    uint8_t length;
    enum effect effect;
    uint8_t reg;  /* a DWARF number, or NO_REGISTER */
    bool is_pair; /* a store or load moves `second_reg` too, one word higher */
    uint8_t second_reg;
    int32_t sp_change; /* that a store or load makes afterwards */
    int64_t amount;
};

static inline bool instruction_loads(const struct instruction *instruction, uint8_t reg)
{
    return instruction->effect == EFFECT_LOAD &&
           (instruction->reg == reg || (instruction->is_pair && instruction->second_reg == reg));
}

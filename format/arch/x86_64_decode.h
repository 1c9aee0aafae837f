/* Just enough of x86-64 to tell each instruction's length, and what it does to the stack. */
#pragma once

#include "format/base/cursor.h"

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
    EFFECT_CALL, /* to the next instruction + amount */
    EFFECT_CALL_INDIRECT,
    EFFECT_BRANCH,
    EFFECT_JUMP,
    EFFECT_JUMP_INDIRECT,
    EFFECT_JUMP_THROUGH_SLOT, /* as PLT stubs and tail calls to other modules do */
    EFFECT_RETURN,
    EFFECT_TRAP,
};

#define NO_REGISTER 0xff

struct instruction {
    uint8_t length;
    enum effect effect;
    uint8_t reg; /* a DWARF number, or NO_REGISTER */
    int64_t amount;
};

/* False if the bytes are no instruction, or run out. */
bool x86_64_decode(struct cursor code, struct instruction *instruction);

/* How far the function that begins the code can run into it: all of it, when in doubt. */
size_t x86_64_function_size(struct cursor code);

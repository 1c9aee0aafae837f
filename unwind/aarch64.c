#include "unwind/aarch64.h"

#include "format/arch/aarch64.h"
#include "format/event/event.h"

#define SAVED(reg, at)                                                                             \
    {                                                                                              \
        .target = (reg), .base = BASE_CFA, .load = true, .offset = (at)                            \
    }

/* A record may lie anywhere in its frame: clang puts it at the top, and gcc at the bottom. */
static const struct unwind_rule frame_pointer_rule = {
    .guessed = true,
    .cfa_is_floor = true,
    .recipe_count = 2,
    .cfa = {.base = A64_FP, .offset = 16},
    .recipes = {SAVED(A64_PC, -8), SAVED(A64_FP, -16)},
};

/* The word below a return address is nearly always the rest of its record. */
static const struct unwind_rule bare_rule = {
    .guessed = true,
    .cfa_is_floor = true,
    .recipe_count = 2,
    .cfa = {.base = A64_SP, .offset = 8},
    .recipes = {SAVED(A64_PC, -8), SAVED(A64_FP, -16)},
};

static const struct unwind_rule half_built_rule = {
    .guessed = true,
    .cfa_is_floor = true,
    .recipe_count = 1,
    .cfa = {.base = A64_SP, .offset = 16},
    .recipes = {SAVED(A64_PC, -8)},
};

static const struct unwind_rule entry_rule = {
    .guessed = true,
    .cfa_is_floor = true,
    .recipe_count = 1,
    .cfa = {.base = A64_SP},
    .recipes = {{.target = A64_PC, .base = A64_LR}},
};

static bool moves_link(const struct instruction *instruction)
{
    return instruction->reg == A64_LR ||
           (instruction->is_pair && instruction->second_reg == A64_LR);
}

/* Until fp is set, and once it is restored, the link register holds the return address. */
static uint32_t unfinished_frame(struct cursor code)
{
    enum {
        MAX_INSTRUCTIONS = 24
    };
    struct instruction each;
    for (int i = 0; i < MAX_INSTRUCTIONS && aarch64_decode(code, &each); i++) {
        if (each.effect == EFFECT_FP_FROM_SP || (each.effect == EFFECT_RETURN && moves_link(&each)))
            return SAMPLE_RETURN_AS_CALLED;
        if ((each.effect == EFFECT_LOAD && moves_link(&each)) || each.effect == EFFECT_FP_UNKNOWN ||
            (each.effect >= EFFECT_CALL && each.effect != EFFECT_BRANCH))
            break;
        cursor_take(&code, each.length);
    }
    return 0;
}

#define IN_FRAME(reg)                                                                              \
    {                                                                                              \
        .target = (reg), .base = A64_SP, .load = true,                                             \
        .offset = offsetof(struct aarch64_signal_frame, registers[reg])                            \
    }

/* Assembly keeps return addresses in registers from x15 up. */
static const struct unwind_rule signal_frame_rule = {
    .signal_frame = true,
    .recipe_count = 17,
    .cfa = IN_FRAME(A64_SP),
    .recipes = {IN_FRAME(A64_PC), IN_FRAME(15), IN_FRAME(16), IN_FRAME(17), IN_FRAME(18),
                IN_FRAME(19), IN_FRAME(20), IN_FRAME(21), IN_FRAME(22), IN_FRAME(23), IN_FRAME(24),
                IN_FRAME(25), IN_FRAME(26), IN_FRAME(27), IN_FRAME(28), IN_FRAME(A64_FP),
                IN_FRAME(A64_LR)},
};

/* mov x8, #number; svc 0 */
static bool makes_system_call(struct cursor code, uint32_t number)
{
    return cursor_u32(&code) == (0xd2800000 | number << 5 | A64_X8) && cursor_u32(&code) == A64_SVC;
}

static const struct unwind_rule *signal_return_rule(struct cursor code)
{
    enum {
        RT_SIGRETURN = 139
    };
    return makes_system_call(code, RT_SIGRETURN) ? &signal_frame_rule : NULL;
}

/* What musl's clone does after the thread's function. */
static bool ends_thread(struct cursor code)
{
    enum {
        EXIT = 93
    };
    return makes_system_call(code, EXIT);
}

static enum call_kind call_before(struct cursor before, int64_t *distance)
{
    struct instruction call;
    if (!aarch64_decode(cursor_at(before, before.left - A64_INSTRUCTION_SIZE), &call))
        return CALL_NONE;
    *distance = call.amount;
    return call.effect == EFFECT_CALL            ? CALL_DIRECT
           : call.effect == EFFECT_CALL_INDIRECT ? CALL_INDIRECT
                                                 : CALL_NONE;
}

const struct unwind_cpu unwind_aarch64 = {
    .arch = &arch_aarch64,
    .frame_pointer_rule = &frame_pointer_rule,
    .bare_rule = &bare_rule,
    .entry_rule = &entry_rule,
    .half_built_rule = &half_built_rule,
    .unfinished_frame = unfinished_frame,
    .signal_return_rule = signal_return_rule,
    .signal_return_size = 2 * A64_INSTRUCTION_SIZE,
    .ends_thread = ends_thread,
    .call_before = call_before,
};

#include "unwind/cpu.h"
#include "unwind/x86_64_decode.h"
#include "unwind/x86_64_flow.h"

static const struct unwind_rule frame_pointer_rule = {
    .guessed = true,
    .recipe_count = 2,
    .cfa = {.base = X86_RBP, .offset = 16},
    .recipes = {{.target = X86_RIP, .base = BASE_CFA, .load = true, .offset = -8},
                {.target = X86_RBP, .base = BASE_CFA, .load = true, .offset = -16}},
};

static enum call_kind call_before(struct cursor before, int64_t *distance)
{
    enum call_kind kind = CALL_NONE;
    for (size_t size = 2; size <= before.left && kind != CALL_DIRECT; size++) {
        const struct cursor code = cursor_at(before, before.left - size);
        struct instruction call;
        if ((code.at[0] != 0xe8 && code.at[0] != 0xff) || !x86_64_decode(code, &call) ||
            call.length != size)
            continue;
        *distance = call.amount;
        kind = call.effect == EFFECT_CALL            ? CALL_DIRECT
               : call.effect == EFFECT_CALL_INDIRECT ? CALL_INDIRECT
                                                     : kind;
    }
    return kind;
}

static bool may_jump_to(struct cursor function, int64_t from, int64_t to)
{
    struct instruction instruction;
    for (size_t offset = 0; x86_64_decode(cursor_at(function, offset), &instruction);) {
        offset += instruction.length;
        const int64_t target = (int64_t)offset + instruction.amount;
        const bool jumps = instruction.effect == EFFECT_JUMP || instruction.effect == EFFECT_BRANCH;
        if (instruction.effect == EFFECT_JUMP_THROUGH_SLOT ||
            instruction.effect == EFFECT_JUMP_INDIRECT ||
            (jumps &&
             (from == to ? (uint64_t)target >= function.left : target >= from && target < to)))
            return true;
    }
    return false;
}

const struct unwind_cpu *unwind_cpu_for(const struct arch *arch)
{
    static const struct unwind_cpu x86_64 = {
        .frame_pointer_rule = &frame_pointer_rule,
        .call_before = call_before,
        .frame_since_entry = x86_64_frame_since_entry,
        .frame_until_return = x86_64_frame_until_return,
        .may_jump_to = may_jump_to,
    };
    return arch == &arch_x86_64 ? &x86_64 : NULL;
}

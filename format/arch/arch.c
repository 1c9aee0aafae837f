#include "format/arch/arch.h"

size_t arch_function_size(const struct arch *arch, struct cursor code)
{
    struct instruction instruction;
    for (size_t offset = 0, furthest = 0; arch->decode(cursor_at(code, offset), &instruction) &&
                                          instruction.effect != EFFECT_JUMP_INDIRECT;) {
        offset += instruction.length;
        const size_t target = offset + (size_t)instruction.amount;
        if ((instruction.effect == EFFECT_BRANCH || instruction.effect == EFFECT_JUMP) &&
            target < code.left)
            furthest = MAX(furthest, target);
        if (instruction.effect >= EFFECT_JUMP && offset > furthest)
            return offset;
    }
    return code.left;
}

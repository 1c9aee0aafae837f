#include "unwind/cpu.h"

static const struct unwind_rule frame_pointer_rule = {
    .guessed = true,
    .recipe_count = 2,
    .cfa = {.base = X86_RBP, .offset = 16},
    .recipes = {{.target = X86_RIP, .base = BASE_CFA, .load = true, .offset = -8},
                {.target = X86_RBP, .base = BASE_CFA, .load = true, .offset = -16}},
};

/* The size of an "ff /2" instruction at `code`, or 0 if it is something else. */
static size_t indirect_call_size(struct cursor code)
{
    const uint8_t opcode = cursor_u8(&code), modrm = cursor_u8(&code);
    const unsigned mode = modrm >> 6, base = modrm & 7;
    if (opcode != 0xff || (modrm >> 3 & 7) != 2)
        return 0;
    const bool has_sib = mode != 3 && base == 4;
    const bool absolute = mode == 0 && (has_sib ? cursor_u8(&code) & 7 : base) == 5;
    return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

static bool ends_in_call(struct cursor before)
{
    for (size_t size = 2; size <= before.left; size++) {
        const struct cursor code = cursor_at(before, before.left - size);
        if ((size == 5 && code.at[0] == 0xe8) || indirect_call_size(code) == size)
            return true;
    }
    return false;
}

const struct unwind_cpu *unwind_cpu_for(const struct arch *arch)
{
    static const struct unwind_cpu x86_64 = {
        .frame_pointer_rule = &frame_pointer_rule,
        .ends_in_call = ends_in_call,
    };
    return arch == &arch_x86_64 ? &x86_64 : NULL;
}

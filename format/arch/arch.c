#include "format/arch/arch.h"

#include "format/arch/x86_64.h"

static const struct arch *const all[] = {&arch_x86_64};

const struct arch *arch_native(void)
{
#ifdef __x86_64__
    return &arch_x86_64;
#else
#error "this CPU has no row: see 'Adding a CPU' in docs/architecture.md"
#endif
}

const struct arch *arch_default(void)
{
    return all[0];
}

const struct arch *arch_by_elf_machine(uint16_t elf_machine)
{
    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        if (all[i]->elf_machine == elf_machine)
            return all[i];
    return NULL;
}

const struct arch *arch_by_uname(const char *machine)
{
    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        if (strcmp(all[i]->uname, machine) == 0)
            return all[i];
    return NULL;
}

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

/* The list of CPUs. */
#include "format/arch/aarch64.h"
#include "format/arch/arch.h"
#include "format/arch/native.h"
#include "format/arch/x86_64.h"

static const struct arch *const all[] = {&arch_x86_64, &arch_aarch64};

const struct arch *arch_native(void)
{
#ifdef NATIVE_AARCH64
    return &arch_aarch64;
#else
    return &arch_x86_64;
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

const struct arch *arch_by_name(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        if (strcmp(all[i]->name, name) == 0)
            return all[i];
    return NULL;
}

/* Vector registers come after the first 32 or so. The list has CPUs with few registers first. */
const struct arch *arch_by_perf_registers(uint64_t mask)
{
    const uint32_t general = (uint32_t)mask;
    for (size_t i = 0; i < ARRAY_SIZE(all) && general; i++)
        if (__builtin_clzll(general) >= __builtin_clzll(all[i]->perf_registers))
            return all[i];
    return arch_native();
}

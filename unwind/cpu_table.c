/* The list of CPUs. */
#include "unwind/aarch64.h"
#include "unwind/cpu.h"
#include "unwind/x86_64.h"

const struct unwind_cpu *unwind_cpu_for(const struct arch *arch)
{
    static const struct unwind_cpu *const all[] = {&unwind_x86_64, &unwind_aarch64};
    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        if (all[i]->arch->elf_machine == arch->elf_machine)
            return all[i];
    return NULL;
}

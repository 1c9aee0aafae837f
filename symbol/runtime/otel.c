/* Whatever publishes labels in OpenTelemetry's thread context: libsprof, or an SDK. */
#include "symbol/runtime/otel.h"

#include "format/arch/arch.h"
#include "symbol/elf/elf_lookup.h"
#include "symbol/runtime/runtime.h"

static bool find_access(const struct arch *arch, struct cursor relocations, uint64_t symbol,
                        uint64_t *facts)
{
    while (relocations.left >= sizeof(Elf64_Rela)) {
        Elf64_Rela each;
        cursor_copy(&relocations, &each, sizeof each);
        const uint64_t type = ELF64_R_TYPE(each.r_info);
        facts[OTEL_ACCESS] = type == arch->tls.descriptor ? ACCESS_BY_DESCRIPTOR
                             : type == arch->tls.module   ? ACCESS_BY_MODULE
                             : type == arch->tls.offset   ? ACCESS_BY_OFFSET
                                                          : ACCESS_IN_PROGRAM;
        facts[OTEL_PLACE] = each.r_offset;
        if (ELF64_R_SYM(each.r_info) == symbol && facts[OTEL_ACCESS] != ACCESS_IN_PROGRAM)
            return true;
    }
    return false;
}

static bool detect(const struct elf_file *file, struct runtime_image *image)
{
    const uint64_t index = elf_exported_index(file, "otel_thread_ctx_v1");
    const struct arch *arch = arch_by_elf_machine(file->header.e_machine);
    if (!index || !arch)
        return false;
    VEC_FOR (section, &file->sections)
        if (section->header.sh_type == SHT_RELA &&
            find_access(arch, section->data, index, image->facts))
            return true;
    image->facts[OTEL_ACCESS] = ACCESS_IN_PROGRAM;
    image->facts[OTEL_PLACE] = elf_symbol_at(elf_file_section(file, ".dynsym"), index).st_value;
    return file->header.e_type == ET_EXEC || elf_file_section(file, ".interp");
}

const struct runtime otel_runtime = {.id = RUNTIME_OTEL, .name = "OpenTelemetry", .detect = detect};

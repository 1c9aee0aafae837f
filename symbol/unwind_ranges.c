#include "symbol/unwind_ranges.h"

#include <dwarf.h>

#include "format/base/idmap.h"

/* Bytes that know their ELF address, since pointers in them may be relative to it. */
struct table {
    struct cursor bytes;
    uint64_t address;
};

static uint64_t read_encoded(const struct table *table, struct cursor *in, uint8_t encoding)
{
    const bool relative = (encoding & 0x70) == DW_EH_PE_pcrel && in->at;
    const uint64_t base = relative ? table->address + (uint64_t)(in->at - table->bytes.at) : 0;
    const uint8_t format = encoding & 0x07;
    if (format == DW_EH_PE_uleb128)
        return base + cursor_varint(in);
    const size_t width = format == DW_EH_PE_udata2 ? 2 : format == DW_EH_PE_udata4 ? 4 : 8;
    return base + (encoding & DW_EH_PE_signed ? (uint64_t)cursor_signed(in, width)
                                              : cursor_fixed(in, width));
}

/* How a CIE says that its FDEs write addresses. `cie` is past the ID. */
static uint8_t address_encoding(const struct table *table, struct cursor cie)
{
    const uint8_t version = cursor_u8(&cie);
    const char *augmentation = cursor_string(&cie);
    if (augmentation[0] != 'z')
        return DW_EH_PE_absptr;
    cursor_varint(&cie); /* code alignment */
    cursor_varint(&cie); /* data alignment */
    if (version == 1)    /* the return address's register */
        cursor_u8(&cie);
    else
        cursor_varint(&cie);
    cursor_varint(&cie); /* the size of what follows */
    for (const char *letter = augmentation + 1; *letter; letter++) {
        if (*letter == 'R')
            return cursor_u8(&cie);
        if (*letter == 'P')
            read_encoded(table, &cie, cursor_u8(&cie));
        else if (*letter == 'L')
            cursor_u8(&cie);
    }
    return DW_EH_PE_absptr;
}

static struct table find_table(const struct elf_file *file)
{
    const struct elf_section *section = elf_file_section(file, ".eh_frame");
    if (section)
        return (struct table){section->data, section->header.sh_addr};
    VEC_FOR (segment, &file->segments) {
        if (segment->p_type != PT_GNU_EH_FRAME)
            continue;
        const struct table header = {elf_file_bytes_at(file, segment->p_vaddr), segment->p_vaddr};
        struct cursor fields = cursor_at(header.bytes, 1);
        const uint8_t encoding = cursor_u8(&fields);
        cursor_take(&fields, 2);
        const uint64_t address = read_encoded(&header, &fields, encoding);
        return (struct table){elf_file_bytes_at(file, address), address};
    }
    return (struct table){0};
}

void unwind_ranges_load(struct symtab *ranges, const struct elf_file *file)
{
    const struct table table = find_table(file);
    CLEANUP(idmap_deinit) struct idmap encodings = {0}; /* by CIE offset; one more than each */
    for (struct cursor rest = table.bytes; rest.left;) {
        const size_t offset = table.bytes.left - rest.left;
        struct cursor entry = cursor_part(&rest, cursor_u32(&rest));
        const uint32_t distance_to_cie = cursor_u32(&entry);
        if (entry.failed)
            continue;
        if (distance_to_cie == 0) {
            idmap_put(&encodings, offset, address_encoding(&table, entry) + 1U);
            continue;
        }
        const uintptr_t known = idmap_get(&encodings, offset + 4 - distance_to_cie);
        const uint8_t encoding = (uint8_t)(known - 1);
        const uint64_t start = read_encoded(&table, &entry, encoding);
        const uint64_t size = read_encoded(&table, &entry, encoding & 0x0f);
        if (known && size && !entry.failed)
            VEC_PUSH(&ranges->symbols, {.start = start, .end = start + size});
    }
    symtab_finish(ranges);
}

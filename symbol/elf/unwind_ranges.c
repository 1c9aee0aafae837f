#include "symbol/elf/unwind_ranges.h"

#include "format/base/idmap.h"

struct frame_index frame_index_of(const struct elf_file *file)
{
    VEC_FOR (segment, &file->segments)
        if (segment->p_type == PT_GNU_EH_FRAME)
            return frame_index_parse(&(struct placed_bytes){
                elf_file_bytes_at(file, segment->p_vaddr), segment->p_vaddr});
    return (struct frame_index){0};
}

struct placed_bytes unwind_section_of(const struct elf_file *file)
{
    const struct elf_section *section = elf_file_section(file, ".eh_frame");
    if (section)
        return (struct placed_bytes){section->data, section->header.sh_addr};
    const uint64_t address = frame_index_of(file).section_address;
    return (struct placed_bytes){address ? elf_file_bytes_at(file, address) : (struct cursor){0},
                                 address};
}

void unwind_ranges_load(struct symtab *ranges, const struct elf_file *file)
{
    const struct placed_bytes section = unwind_section_of(file);
    AUTO_VEC VEC(struct cie) cies = {0};
    CLEANUP(idmap_deinit) struct idmap cie_numbers = {0}; /* by offset */
    VEC_RESERVE(&ranges->symbols, frame_index_of(file).table.left / 8);
    for (struct cursor rest = section.bytes; rest.left;) {
        const size_t offset = section.bytes.left - rest.left;
        struct cursor body = cursor_part(&rest, cursor_u32(&rest));
        const uint32_t distance_to_cie = cursor_u32(&body);
        const size_t cie_number = idmap_get(&cie_numbers, offset + 4 - distance_to_cie);
        struct cie cie;
        struct fde fde;
        if (!distance_to_cie && cie_parse(&section, body, &cie)) {
            VEC_PUSH(&cies, cie);
            idmap_put(&cie_numbers, offset, cies.count);
        } else if (cie_number && fde_parse(&section, body, &cies.items[cie_number - 1], &fde) &&
                   fde.size) {
            VEC_PUSH(&ranges->symbols, {.start = fde.start, .end = fde.start + fde.size});
        }
    }
    symtab_finish(ranges);
}

enum frame_search fde_find(const struct elf_file *file, const struct frame_index *index,
                           uint64_t elf_address, struct cie *cie, struct fde *fde)
{
    if (!index->table.left)
        return FRAME_UNKNOWN;
    const uint64_t address = frame_index_find(index, elf_address);
    if (!address)
        return FRAME_ABSENT;
    /* BOLT leaves two sections, so an entry's CIE is sought in all of its segment. */
    VEC_FOR (segment, &file->segments) {
        if (segment->p_type != PT_LOAD || address - segment->p_vaddr >= segment->p_filesz)
            continue;
        const struct placed_bytes bytes = {elf_file_bytes_at(file, segment->p_vaddr),
                                           segment->p_vaddr};
        if (fde_at(&bytes, address, cie, fde))
            return elf_address - fde->start < fde->size ? FRAME_FOUND : FRAME_ABSENT;
    }
    return FRAME_UNKNOWN;
}

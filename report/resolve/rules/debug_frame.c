#include "report/resolve/rules/debug_frame.h"

#include "unwind/cfi.h"
#include "unwind/simple_cfi.h"

#define CIE_ID UINT32_MAX

void debug_frame_deinit(struct debug_frame *frame)
{
    dwarf_file_close(&frame->file);
    symtab_deinit(&frame->shadowed);
}

static struct cursor section_of(const struct debug_frame *frame)
{
    const struct elf_section *section = elf_file_debug_section(frame->file.sections, "frame");
    return section ? section->data : (struct cursor){0};
}

/* Takes the next entry, and returns what follows its ID. */
static struct cursor take_entry(struct cursor *rest, uint32_t *id)
{
    struct cursor body = cursor_part(rest, cursor_u32(rest));
    *id = cursor_u32(&body);
    return body;
}

static void list_entries(struct debug_frame *frame)
{
    const struct cursor section = section_of(frame);
    for (struct cursor rest = section; rest.left;) {
        const uint32_t offset = (uint32_t)(section.left - rest.left);
        uint32_t id;
        struct cursor body = take_entry(&rest, &id);
        const uint64_t start = cursor_u64(&body), size = cursor_u64(&body);
        if (id == CIE_ID || body.failed)
            continue;
        if (!start)
            frame->discarded_end = MAX(frame->discarded_end, size);
        else if (start + size > start)
            VEC_PUSH(&frame->shadowed.symbols,
                     {.start = start, .end = start + size, .rank = offset});
    }
    if (!frame->discarded_end)
        VEC_FREE(&frame->shadowed.symbols);
    symtab_finish(&frame->shadowed);
}

static void seek(struct debug_frame *frame, const struct module_code *code)
{
    frame->is_sought = true;
    const struct elf_file *file = code->binary;
    if (!elf_file_debug_section(file, "frame"))
        file = module_debug_file(code->module);
    if (elf_file_debug_section(file, "frame"))
        error_destroy(dwarf_file_open(&frame->file, file, DWARF_FOR_FRAMES));
    if (frame->file.dwarf)
        list_entries(frame);
}

static const struct unwind_rule *own_rule(const struct debug_frame *frame, uint32_t offset,
                                          const struct module_code *code, uint64_t elf_address)
{
    const struct placed_bytes section = {section_of(frame), 0};
    uint32_t cie_offset, id;
    struct cursor rest = cursor_at(section.bytes, offset);
    const struct cursor fde_body = take_entry(&rest, &cie_offset);
    rest = cursor_at(section.bytes, cie_offset);
    const struct cursor cie_body = take_entry(&rest, &id);
    struct cie cie;
    struct fde fde;
    return id == CIE_ID && cie_parse(&section, cie_body, &cie) &&
                   fde_parse(&section, fde_body, &cie, &fde)
               ? simple_cfi_rule(&cie, &fde, elf_address, code->arch, code->arena)
               : NULL;
}

const struct unwind_rule *debug_frame_rule(struct debug_frame *frame,
                                           const struct module_code *code, uint64_t elf_address)
{
    if (!frame->is_sought)
        seek(frame, code);
    if (!frame->file.dwarf)
        return NULL;
    const struct symbol *entry = symtab_find(&frame->shadowed, elf_address);
    if ((entry ? entry->start : elf_address) >= frame->discarded_end)
        return cfi_rule(dwarf_getcfi(frame->file.dwarf), elf_address, code->arch, code->arena);
    return entry ? own_rule(frame, entry->rank, code, elf_address) : NULL;
}

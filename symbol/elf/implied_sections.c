#include "symbol/elf/implied_sections.h"

struct loaded_file {
    struct cursor image;
    const Elf64_Phdr *segments;
    size_t segment_count;
    implied_section_vec *sections;
};

/* From an ELF address to the end of its segment. */
static struct cursor bytes_at(const struct loaded_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        struct cursor rest = cursor_at(file->image, segment->p_offset);
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return cursor_at(cursor_part(&rest, segment->p_filesz), address - segment->p_vaddr);
    }
    return (struct cursor){0};
}

/* Returns its number. A table at address 0 is one that the file does not have. */
static uint32_t add_section(const struct loaded_file *file, const char *name, Elf64_Shdr header)
{
    const struct cursor data = bytes_at(file, header.sh_addr);
    const bool exists = data.left && (header.sh_addr || header.sh_type == SHT_PROGBITS);
    header.sh_offset = exists ? (uint64_t)(data.at - file->image.at) : 0;
    header.sh_size = exists ? MIN(data.left, header.sh_size) : 0;
    header.sh_flags |= SHF_ALLOC;
    VEC_PUSH(file->sections, {name, header});
    return (uint32_t)file->sections->count - 1;
}

static uint64_t dynamic_value(struct cursor entries, int64_t wanted)
{
    for (int64_t tag; (tag = cursor_signed(&entries, 8)) != DT_NULL;) {
        const uint64_t value = cursor_u64(&entries);
        if (tag == wanted)
            return value;
    }
    return 0;
}

/* Only a hash table tells where the symbols end. GNU's does so by the end of its last chain. */
static uint64_t count_symbols(const struct loaded_file *file, struct cursor dynamic)
{
    const uint64_t classic = dynamic_value(dynamic, DT_HASH),
                   gnu = dynamic_value(dynamic, DT_GNU_HASH);
    if (!classic && !gnu)
        return 0;
    struct cursor table = bytes_at(file, classic ? classic : gnu);
    const uint64_t bucket_count = cursor_u32(&table), count_or_first = cursor_u32(&table);
    if (classic)
        return count_or_first;
    const uint64_t filter_words = cursor_u32(&table);
    cursor_take(&table, 4 + 8 * filter_words);
    uint64_t last = 0;
    for (struct cursor buckets = cursor_part(&table, 4 * bucket_count); buckets.left;) {
        const uint64_t first = cursor_u32(&buckets);
        last = MAX(last, first);
    }
    if (last < count_or_first)
        return count_or_first;
    cursor_take(&table, 4 * (last - count_or_first));
    while (table.left && !(cursor_u32(&table) & 1))
        last++;
    return last + 1;
}

static void add_dynamic_tables(const struct loaded_file *file, struct cursor dynamic)
{
#define ADD_TABLE(name, type, tag, size, link)                                                     \
    add_section(file, name,                                                                        \
                (Elf64_Shdr){.sh_type = (type),                                                    \
                             .sh_addr = dynamic_value(dynamic, tag),                               \
                             .sh_size = (size),                                                    \
                             .sh_link = (link)})
    const uint32_t names =
        ADD_TABLE(".dynstr", SHT_STRTAB, DT_STRTAB, dynamic_value(dynamic, DT_STRSZ), 0);
    const uint32_t symbols = ADD_TABLE(".dynsym", SHT_DYNSYM, DT_SYMTAB,
                                       count_symbols(file, dynamic) * sizeof(Elf64_Sym), names);
    ADD_TABLE(".gnu.hash", SHT_GNU_HASH, DT_GNU_HASH, UINT64_MAX, symbols);
    ADD_TABLE(".rela.dyn", SHT_RELA, DT_RELA, dynamic_value(dynamic, DT_RELASZ), symbols);
    ADD_TABLE(".rela.plt", SHT_RELA, DT_JMPREL, dynamic_value(dynamic, DT_PLTRELSZ), symbols);
#undef ADD_TABLE
}

void implied_sections_list(struct cursor image, const Elf64_Phdr *segments, size_t segment_count,
                           implied_section_vec *sections)
{
    const struct loaded_file *file =
        &(struct loaded_file){image, segments, segment_count, sections};
    VEC_PUSH(sections, {.name = ""});
    /* A name finds the first section that has it, and the best known data lies in the last. */
    for (size_t i = segment_count; i-- > 0;) {
        const Elf64_Phdr *segment = &segments[i];
        const Elf64_Shdr header = {.sh_type = SHT_PROGBITS,
                                   .sh_addr = segment->p_vaddr,
                                   .sh_size = segment->p_filesz,
                                   .sh_flags = segment->p_flags & PF_X   ? SHF_EXECINSTR
                                               : segment->p_flags & PF_W ? SHF_WRITE
                                                                         : 0};
        if (segment->p_type == PT_INTERP)
            add_section(file, ".interp", header);
        else if (segment->p_type == PT_LOAD)
            add_section(file,
                        header.sh_flags == SHF_EXECINSTR ? ".text"
                        : header.sh_flags == SHF_WRITE   ? ".data"
                                                         : ".rodata",
                        header);
    }
    for (size_t i = 0; i < segment_count; i++) {
        if (segments[i].p_type == PT_DYNAMIC) {
            add_dynamic_tables(file, bytes_at(file, segments[i].p_vaddr));
            break;
        }
    }
}

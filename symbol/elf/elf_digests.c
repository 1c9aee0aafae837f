#include "symbol/elf/elf_digests.h"

#include "format/base/compress.h"
#include "format/base/strtab.h"

#define MAX_WHOLE_SIZE (256 * KIB)
#define MAX_NAME_SIZE (4 * KIB)
#define SAMPLE_COUNT 8
#define SAMPLE_SIZE (2 * KIB)

uint32_t sampled_checksum(uint32_t crc, struct cursor bytes)
{
    if (bytes.left <= MAX_WHOLE_SIZE)
        return bytes.left ? checksum(crc, bytes.at, bytes.left) : crc;
    const size_t stride = (bytes.left - SAMPLE_SIZE) / (SAMPLE_COUNT - 1);
    for (size_t i = 0; i < SAMPLE_COUNT; i++)
        crc = checksum(crc, bytes.at + i * stride, SAMPLE_SIZE);
    return crc;
}

static uint32_t add_number(uint32_t crc, uint64_t number)
{
    return checksum(crc, (const uint8_t *)&number, sizeof number);
}

static uint32_t add_section(uint32_t crc, const struct elf_section *section)
{
    return section ? checksum(crc, section->data.at, section->data.left) : crc;
}

/* 0 stands for a part that is missing. */
static uint32_t present(uint32_t crc)
{
    return crc ? crc : 1;
}

/* A segment of code may begin with headers and notes, which stripping rewrites. */
static uint64_t bytes_before_code(const struct elf_file *file, const Elf64_Phdr *segment)
{
    uint64_t least = UINT64_MAX;
    VEC_FOR (section, &file->sections)
        if (section->header.sh_flags & SHF_EXECINSTR && section->data.left)
            least = MIN(least, section->header.sh_offset - segment->p_offset);
    return least < segment->p_filesz ? least : 0;
}

static uint32_t digest_code(const struct elf_file *file)
{
    uint32_t crc = 0;
    VEC_FOR (segment, &file->segments) {
        if (!elf_segment_is_code(segment))
            continue;
        const uint64_t lead = bytes_before_code(file, segment);
        const struct cursor code = cursor_at(elf_file_segment_bytes(file, segment), lead);
        crc = add_number(add_number(crc, segment->p_offset + lead), segment->p_vaddr + lead);
        crc = sampled_checksum(add_number(crc, code.left), code);
    }
    crc = add_section(crc, elf_file_section(file, ".dynstr"));
    return present(add_section(crc, elf_file_section(file, ".gopclntab")));
}

/* A sum over the functions, since tools reorder a table and drop its other entries. */
static uint32_t digest_symbols(const struct elf_file *file)
{
    const struct elf_section *table = elf_file_section(file, ".symtab");
    if (!table || table->header.sh_link >= file->sections.count)
        return 0;
    const struct cursor names = file->sections.items[table->header.sh_link].data;
    uint32_t sum = 0;
    bool has_functions = false;
    for (struct cursor entries = table->data; entries.left >= sizeof(Elf64_Sym);) {
        Elf64_Sym entry;
        cursor_copy(&entries, &entry, sizeof entry);
        const int type = ELF64_ST_TYPE(entry.st_info);
        const bool is_label = type == STT_NOTYPE && entry.st_shndx < file->sections.count &&
                              file->sections.items[entry.st_shndx].header.sh_flags & SHF_EXECINSTR;
        if ((type != STT_FUNC && !is_label) || entry.st_shndx == SHN_UNDEF ||
            entry.st_name >= names.left)
            continue;
        const char *name = (const char *)names.at + entry.st_name;
        const size_t length = strnlen(name, MIN(names.left - entry.st_name, MAX_NAME_SIZE));
        const uint64_t function[] = {hash_bytes(name, length), entry.st_value};
        sum += (uint32_t)hash_bytes(function, sizeof function);
        has_functions = true;
    }
    return has_functions ? present(sum) : 0;
}

static uint32_t digest_dwarf(const struct elf_file *file)
{
    const struct elf_section *const sections[] = {elf_file_section(file, ".debug_line"),
                                                  elf_file_section(file, ".debug_str")};
    if (!sections[0] || !sections[1] || elf_file_has_packed_dwarf(file))
        return 0;
    uint32_t crc = 0;
    for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
        crc = sampled_checksum(add_number(crc, sections[i]->data.left), sections[i]->data);
    return present(crc);
}

static uint32_t digest_debug_link(const struct elf_file *file)
{
    const struct elf_section *link = elf_file_section(file, ".gnu_debuglink");
    const struct elf_section *mini = elf_file_section(file, ".gnu_debugdata");
    if (link)
        return present(add_section(0, link));
    return mini ? present(sampled_checksum(0, mini->data)) : 0;
}

struct digests elf_name_digests(const struct elf_file *file)
{
    return (struct digests){
        .of = {[DIGEST_SYMBOLS] = digest_symbols(file), [DIGEST_DWARF] = digest_dwarf(file)}};
}

struct digests elf_digests(const struct elf_file *file)
{
    struct digests digests = elf_name_digests(file);
    digests.of[DIGEST_CODE] = digest_code(file);
    digests.of[DIGEST_DEBUG_LINK] = digest_debug_link(file);
    return digests;
}

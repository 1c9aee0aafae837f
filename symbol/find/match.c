#include "symbol/find/match.h"

#include "format/base/compress.h"
#include "format/base/strtab.h"
#include "symbol/elf/elf_digests.h"
#include "symbol/elf/elf_lookup.h"

/* Reading all of a larger debug file would slow the report. */
#define MAX_CHECKSUMMED_SIZE (64 * MIB)
#define EXPORTS_COMPARED 16

/* A debug file has the binary's build ID and sections, but not its code. */
static bool lacks_code(const struct elf_file *file)
{
    VEC_FOR (section, &file->sections)
        if (section->header.sh_flags & SHF_EXECINSTR && section->header.sh_type == SHT_NOBITS)
            return true;
    return false;
}

static enum match match_without_digests(const struct elf_file *file,
                                        const struct file_identity *recorded, bool is_stored)
{
    const struct file_identity *found = &file->identity;
    if (!recorded->size || !recorded->build_id.size)
        return MATCH_SAME;
    if (found->size == recorded->size)
        return found->mtime == recorded->mtime && !is_stored ? MATCH_SAME : MATCH_LIKELY;
    /* Only stripping explains another size. */
    const bool is_explained = found->size > recorded->size
                                  ? elf_file_section(file, ".symtab") != NULL
                                  : !elf_file_debug_section(file, "info");
    return is_explained ? MATCH_TWIN : MATCH_NONE;
}

enum match match_binary(const struct elf_file *file, const struct file_identity *recorded,
                        bool is_stored)
{
    const struct file_identity *found = &file->identity;
    const bool is_same_size = found->size == recorded->size;
    const bool is_same_time = found->mtime == recorded->mtime;
    const bool may_be =
        recorded->build_id.size
            ? build_id_equal(&found->build_id, &recorded->build_id)
            : recorded->size && is_same_size && (is_same_time || is_stored || !recorded->mtime);
    if (!may_be || lacks_code(file))
        return MATCH_NONE;
    if (!digests_are_known(&recorded->digests))
        return match_without_digests(file, recorded, is_stored);
    if (is_same_size && is_same_time && found->stamp == recorded->stamp)
        return MATCH_SAME;
    const struct digests digests = elf_digests(file);
    if (digests_conflict(&digests, &recorded->digests))
        return MATCH_NONE;
    return is_same_size && digests_equal(&digests, &recorded->digests) ? MATCH_SAME : MATCH_TWIN;
}

struct debug_link debug_link_of(const struct elf_file *binary)
{
    const struct elf_section *section = elf_file_section(binary, ".gnu_debuglink");
    if (!section)
        return (struct debug_link){0};
    struct cursor in = section->data;
    struct debug_link link = {.name = cursor_string(&in)};
    cursor_take(&in, -(strlen(link.name) + 1) & 3);
    link.checksum = cursor_u32(&in);
    return in.failed ? (struct debug_link){0} : link;
}

bool has_names(const struct elf_file *file)
{
    return elf_file_section(file, ".symtab") || elf_file_debug_section(file, "info") ||
           elf_file_debug_section(file, "str");
}

/* With or without contents. */
static const struct elf_section *declared_section(const struct elf_file *file, const char *name)
{
    VEC_FOR (section, &file->sections)
        if (strcmp(section->name, name) == 0)
            return section;
    return NULL;
}

/* By address, since patchelf moves code within the file. */
static bool sections_agree(const struct elf_file *file, const struct elf_file *binary)
{
    static const char *const names[] = {".text", ".rodata"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const struct elf_section *its = declared_section(file, names[i]);
        const struct elf_section *own = declared_section(binary, names[i]);
        if (!its || !own)
            continue;
        if (its->header.sh_addr != own->header.sh_addr ||
            its->header.sh_size != own->header.sh_size)
            return false;
        if (its->data.left && own->data.left &&
            sampled_checksum(0, its->data) != sampled_checksum(0, own->data))
            return false;
    }
    return true;
}

/* Skips to the next function that a symbol table defines. */
static bool next_function(struct cursor *entries, Elf64_Sym *entry)
{
    while (entries->left >= sizeof *entry) {
        cursor_copy(entries, entry, sizeof *entry);
        if (ELF64_ST_TYPE(entry->st_info) == STT_FUNC && entry->st_shndx != SHN_UNDEF)
            return true;
    }
    return false;
}

/* A stripped library still names what it exports. A symbol table may add a version: "name@V2". */
static bool exports_agree(const struct elf_file *file, const struct elf_file *binary)
{
    const struct elf_section *exports = elf_file_section(binary, ".dynsym");
    const struct elf_section *symbols = elf_file_section(file, ".symtab");
    if (!exports || !symbols)
        return true;
    struct {
        uint64_t address;
        const char *name;
        int vote;
    } compared[EXPORTS_COMPARED];
    size_t count = 0;
    Elf64_Sym entry;
    for (struct cursor in = exports->data;
         count < EXPORTS_COMPARED && next_function(&in, &entry);) {
        compared[count].address = entry.st_value;
        compared[count].name = elf_name_of(binary, exports, &entry);
        compared[count++].vote = 0;
    }
    for (struct cursor in = symbols->data; count && next_function(&in, &entry);) {
        for (size_t i = 0; i < count; i++) {
            if (compared[i].address != entry.st_value || compared[i].vote > 0)
                continue;
            const char *name = elf_name_of(file, symbols, &entry);
            const size_t length = strcspn(name, "@");
            const bool is_same =
                strncmp(name, compared[i].name, length) == 0 && !compared[i].name[length];
            compared[i].vote = is_same ? 1 : -1;
        }
    }
    int votes = 0;
    for (size_t i = 0; i < count; i++)
        votes += compared[i].vote;
    return votes >= 0;
}

/*
 * A linker's build ID covers DWARF, but not the symbol table, so only the link's checksum vouches
 * for a file of symbols. One with DWARF may have been compressed since it was linked to.
 */
static bool needs_checksum(const struct elf_file *file, bool is_beside)
{
    if (!lacks_code(file))
        return false;
    return !elf_file_debug_section(file, "info") ||
           (is_beside && !elf_file_has_packed_dwarf(file) &&
            file->image.left <= MAX_CHECKSUMMED_SIZE);
}

static uint64_t function_key(const struct elf_file *file, const struct elf_section *symbols,
                             const Elf64_Sym *entry)
{
    return hash_text(elf_name_of(file, symbols, entry)) ^ entry->st_value;
}

static bool has_functions_of(const struct elf_file *file, const struct elf_file *binary)
{
    const struct elf_section *its = elf_file_section(file, ".symtab");
    const struct elf_section *own = elf_file_section(binary, ".symtab");
    CLEANUP(idmap_deinit) struct idmap known = {0};
    Elf64_Sym entry;
    if (!its || !own)
        return true;
    for (struct cursor in = its->data; next_function(&in, &entry);)
        idmap_put(&known, function_key(file, its, &entry), true);
    for (struct cursor in = own->data; next_function(&in, &entry);)
        if (!idmap_get(&known, function_key(binary, own, &entry)))
            return false;
    return true;
}

/* With the names that the recorded file had. The binary at hand may be a stripped twin of it. */
static bool names_agree(const struct elf_file *file, const struct elf_file *binary,
                        const struct digests *recorded)
{
    if (!recorded->of[DIGEST_SYMBOLS] && !recorded->of[DIGEST_DWARF])
        return has_functions_of(file, binary);
    struct digests found = elf_name_digests(file);
    /* Stripping may have left only some of the functions. */
    if (found.of[DIGEST_SYMBOLS] != recorded->of[DIGEST_SYMBOLS] &&
        elf_file_section(binary, ".symtab") && has_functions_of(file, binary))
        found.of[DIGEST_SYMBOLS] = 0;
    return !digests_conflict(&found, recorded);
}

bool match_debug_file(const struct elf_file *file, const struct elf_file *binary,
                      const struct digests *recorded, bool is_beside)
{
    const struct build_id *id = &binary->identity.build_id;
    const struct debug_link link = debug_link_of(binary);
    if (!has_names(file) || (id->size ? !build_id_equal(&file->identity.build_id, id) : !link.name))
        return false;
    if (link.name && (!id->size || needs_checksum(file, is_beside))) {
        if (checksum(0, file->image.at, file->image.left) != link.checksum)
            return false;
    } else if (!sections_agree(file, binary) || !exports_agree(file, binary)) {
        return false;
    }
    return names_agree(file, binary, recorded);
}

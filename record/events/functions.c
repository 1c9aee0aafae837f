#include "record/events/functions.h"

#include <ctype.h>

#include "format/base/path.h"
#include "format/base/text.h"
#include "symbol/elf/demangle.h"

bool call_may_be_in(const struct event_spec *spec, const char *path)
{
    if (!spec->file)
        return true;
    const char *base = path_base(path);
    const size_t length = strlen(spec->file);
    if (strncmp(base, spec->file, length) == 0 && strchr(".-", base[length]))
        return true;
    AUTO_FREE char *real = realpath(spec->file, NULL);
    return strcmp(path, real ? real : spec->file) == 0;
}

static bool is_same_but_for_spaces(const char *a, const char *b, bool allows_arguments)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*b)
            return !*b && (!*a || (allows_arguments && *a == '<' && text_ends_with(a, ">")));
    }
}

bool symbol_is_named(const char *symbol, const char *name)
{
    if (text_ends_with(symbol, "@plt"))
        return false;
    if (strcmp(symbol, name) == 0)
        return true;
    /* These are reached from the function itself, whose call has been counted. */
    if (is_split_part(symbol) || strstr(symbol, ".cold"))
        return false;
    AUTO_BUF struct buf plain = {0};
    AUTO_BUF struct buf signature = {0};
    demangle(symbol, &plain);
    return is_same_but_for_spaces(buf_text(&plain), name, true) ||
           (strchr(name, '(') && demangle_signature(symbol, &signature) &&
            is_same_but_for_spaces(buf_text(&signature), name, false));
}

/* A word that any symbol of that name holds, to spare demangling the others. It may be empty. */
static char *telling_word(const char *name)
{
    size_t end = strcspn(name, "(<["), start = end;
    while (start && (isalnum((unsigned char)name[start - 1]) || name[start - 1] == '_'))
        start--;
    if (strstr(name, "operator") || text_starts_with(name, "std::"))
        end = start;
    return xstrndup(name + start, end - start);
}

static bool is_ifunc(const struct elf_file *file, uint64_t elf_address)
{
    VEC_FOR (section, &file->sections) {
        const bool has_symbols =
            section->header.sh_type == SHT_SYMTAB || section->header.sh_type == SHT_DYNSYM;
        for (struct cursor rest = section->data; has_symbols && rest.left >= sizeof(Elf64_Sym);) {
            Elf64_Sym entry;
            cursor_copy(&rest, &entry, sizeof entry);
            if (entry.st_value == elf_address && ELF64_ST_TYPE(entry.st_info) == STT_GNU_IFUNC)
                return true;
        }
    }
    return false;
}

static void add_place(const struct elf_file *file, uint64_t elf_address,
                      struct function_places *places)
{
    const struct cursor code = elf_file_bytes_at(file, elf_address);
    if (code.failed)
        return;
    const uint64_t file_offset = (uint64_t)(code.at - file->image.at);
    VEC_FOR (known, &places->file_offsets)
        if (*known == file_offset)
            return;
    if (is_ifunc(file, elf_address))
        places->has_ifunc = true;
    else
        VEC_PUSH(&places->file_offsets, file_offset);
}

void function_places_find(struct module *module, const char *name, struct function_places *places)
{
    const struct symtab *table = module_symbols(module);
    AUTO_FREE char *word = telling_word(name);
    VEC_FOR (symbol, &table->symbols)
        if (symbol->name && strstr(symbol->name, word) && symbol_is_named(symbol->name, name))
            add_place(module_binary(module), symbol->start, places);
    VEC_FOR (alias, &table->aliases)
        if (alias->name && strstr(alias->name, word) && symbol_is_named(alias->name, name))
            add_place(module_binary(module), alias->start, places);
}

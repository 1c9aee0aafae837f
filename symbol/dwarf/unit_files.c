#include "symbol/dwarf/unit_files.h"

#include <dwarf.h>

#include "format/base/buf.h"
#include "format/base/path.h"

struct entry {
    const char *name;
    uint64_t directory;
    const char *path;  /* NULL until it is needed */
    char *listed_path; /* likewise */
};
typedef VEC(struct entry) entry_vec;

struct file_table {
    entry_vec directories, files;
};

struct header {
    struct cursor in;
    struct cursor strings, line_strings;
    size_t offset_size;
};

void unit_files_deinit(struct unit_files *files)
{
    IDMAP_FOR (entry, &files->tables) {
        struct file_table *table = entry->pointer;
        VEC_FOR (file, &table->files)
            free(file->listed_path);
        VEC_FREE(&table->directories);
        VEC_FREE(&table->files);
        free(table);
    }
    idmap_deinit(&files->tables);
    strtab_deinit(&files->paths);
}

static struct cursor section_data(const struct elf_file *file, const char *name)
{
    const struct elf_section *section = elf_file_section(file, name);
    return section ? section->data : (struct cursor){0};
}

static const char *string_in(struct header *header, struct cursor section)
{
    struct cursor at = cursor_at(section, cursor_fixed(&header->in, header->offset_size));
    return cursor_string(&at);
}

static void read_field(struct header *header, uint64_t content, uint64_t form, struct entry *entry)
{
    const char *text = "";
    uint64_t number = 0;
    if (form == DW_FORM_string)
        text = cursor_string(&header->in);
    else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
        text = string_in(header, form == DW_FORM_strp ? header->strings : header->line_strings);
    else if (form == DW_FORM_udata)
        number = cursor_varint(&header->in);
    else if (form == DW_FORM_data1 || form == DW_FORM_data2)
        number = cursor_fixed(&header->in, form == DW_FORM_data1 ? 1 : 2);
    else if (form == DW_FORM_data4 || form == DW_FORM_data8 || form == DW_FORM_data16)
        cursor_take(&header->in, form == DW_FORM_data4 ? 4 : form == DW_FORM_data8 ? 8 : 16);
    else if (form == DW_FORM_block)
        cursor_sized(&header->in);
    else
        cursor_fail(&header->in);
    if (content == DW_LNCT_path)
        entry->name = text;
    else if (content == DW_LNCT_directory_index)
        entry->directory = number;
}

/* From DWARF 5 on, a list opens with the layout of its entries. */
static void read_described_list(struct header *header, entry_vec *list)
{
    const size_t field_count = cursor_u8(&header->in);
    const struct cursor layout = header->in;
    for (size_t i = 0; i < 2 * field_count; i++)
        cursor_varint(&header->in);
    for (uint64_t count = cursor_varint(&header->in); count > 0 && field_count; count--) {
        struct entry entry = {.name = ""};
        struct cursor fields = layout;
        for (size_t i = 0; i < field_count; i++) {
            const uint64_t content = cursor_varint(&fields);
            read_field(header, content, cursor_varint(&fields), &entry);
        }
        if (header->in.failed)
            return;
        VEC_PUSH(list, entry);
    }
}

static void read_plain_lists(struct cursor *in, struct file_table *table)
{
    VEC_PUSH(&table->directories, {.name = ""});
    VEC_PUSH(&table->files, {.name = ""});
    for (const char *name; *(name = cursor_string(in));)
        VEC_PUSH(&table->directories, {.name = name});
    for (const char *name; *(name = cursor_string(in));) {
        VEC_PUSH(&table->files, {.name = name, .directory = cursor_varint(in)});
        cursor_varint(in); /* its time and size */
        cursor_varint(in);
    }
}

static void read_table(const struct dwarf_file *holder, Dwarf_Die *unit, struct file_table *table)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset))
        return;
    struct header header = {cursor_at(section_data(holder->sections, ".debug_line"), offset),
                            section_data(holder->sections, ".debug_str"),
                            section_data(holder->sections, ".debug_line_str"), 4};
    if (cursor_u32(&header.in) == UINT32_MAX) {
        header.offset_size = 8;
        cursor_u64(&header.in);
    }
    const unsigned version = cursor_u16(&header.in);
    cursor_take(&header.in, version >= 5 ? 2 : 0); /* the sizes of addresses */
    const uint64_t size = cursor_fixed(&header.in, header.offset_size);
    header.in = cursor_part(&header.in, size);
    cursor_take(&header.in, version >= 4 ? 5 : 4); /* how rows are encoded */
    const uint64_t opcode_base = cursor_u8(&header.in);
    cursor_take(&header.in, opcode_base - 1);
    if (version == 5) {
        read_described_list(&header, &table->directories);
        read_described_list(&header, &table->files);
    } else if (version < 5) {
        read_plain_lists(&header.in, table);
    }
}

static const char *compile_directory(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
}

static const char *join(struct unit_files *files, const struct file_table *table,
                        const struct entry *file, const char *root)
{
    const entry_vec *directories = &table->directories;
    if (directories->count && directories->items[0].name[0])
        root = directories->items[0].name;
    const char *directory = file->directory && file->directory < directories->count
                                ? directories->items[file->directory].name
                                : "";
    AUTO_BUF struct buf path = {0};
    if (file->name[0] != '/' && directory[0] != '/' && root && root[0])
        buf_printf(&path, "%s/", root);
    if (file->name[0] != '/' && directory[0])
        buf_printf(&path, "%s/", directory);
    buf_add_text(&path, file->name);
    path_simplify(buf_text(&path));
    return strtab_keep(&files->paths, (const char *)path.bytes);
}

static struct file_table *table_of(struct unit_files *files, const struct dwarf_file *holder,
                                   Dwarf_Die *owner)
{
    struct file_table *table = idmap_get_pointer(&files->tables, (uintptr_t)owner->addr);
    if (!table) {
        table = NEW(struct file_table);
        idmap_put_pointer(&files->tables, (uintptr_t)owner->addr, table);
        read_table(holder, owner, table);
    }
    return table;
}

static struct entry *entry_of(const struct file_table *table, uint64_t number)
{
    return number < table->files.count && table->files.items[number].name[0]
               ? &table->files.items[number]
               : NULL;
}

const char *unit_file(struct unit_files *files, const struct dwarf_file *holder, Dwarf_Die *owner,
                      Dwarf_Die *user, uint64_t number)
{
    const struct file_table *table = table_of(files, holder, owner);
    struct entry *file = entry_of(table, number);
    if (file && !file->path) {
        const char *root = compile_directory(owner);
        file->path = join(files, table, file, root ? root : compile_directory(user));
    }
    return file ? file->path : NULL;
}

const char *unit_file_as_listed(struct unit_files *files, const struct dwarf_file *holder,
                                Dwarf_Die *unit, uint64_t number)
{
    const struct file_table *table = table_of(files, holder, unit);
    struct entry *file = entry_of(table, number);
    if (!file || file->listed_path)
        return file ? file->listed_path : NULL;
    const char *directory = file->directory < table->directories.count
                                ? table->directories.items[file->directory].name
                                : "";
    if (!file->directory && !directory[0])
        directory = compile_directory(unit);
    file->listed_path = file->name[0] != '/' && directory && directory[0]
                            ? xasprintf("%s/%s", directory, file->name)
                            : xstrdup(file->name);
    return file->listed_path;
}

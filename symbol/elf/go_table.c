#include "symbol/elf/go_table.h"

#include "format/base/text.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define MAX_INLINE_DEPTH 200

/* The 32-bit fields of a function's record. */
enum {
    FIELD_NAME = 1,
    FIELD_SP_TABLE = 4,
    FIELD_FILE_TABLE,
    FIELD_LINE_TABLE,
    FIELD_TABLE_COUNT,
    FIELD_UNIT,
    FIELD_BYTES_1_18, /* kind, flags, padding, count of data */
    FIELD_BYTES_1_20,
};
enum {
    FLAG_TOP_FRAME = 1,
    FLAG_SP_WRITE = 2,
};
enum {
    TABLE_INLINE_INDEX = 2,
    DATA_INLINE_TREE = 3,
};

/* Words of the runtime's module record. */
enum {
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA_1_18 = 38,
    MODULE_FUNCTION_DATA_1_20 = 40,
};

static uint32_t u32_at(struct cursor bytes, uint64_t index)
{
    bytes = cursor_at(bytes, 4 * index);
    return cursor_u32(&bytes);
}

static uint64_t u64_at(struct cursor bytes, uint64_t index)
{
    bytes = cursor_at(bytes, 8 * index);
    return cursor_u64(&bytes);
}

static const char *string_at(struct cursor strings, uint64_t offset)
{
    strings = cursor_at(strings, offset);
    return cursor_string(&strings);
}

static bool read_header(struct go_table *table, struct cursor whole)
{
    struct cursor header = whole;
    const uint32_t magic = cursor_u32(&header);
    const uint16_t padding = cursor_u16(&header);
    table->code_unit = cursor_u8(&header);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding ||
        !is_power_of_two(table->code_unit) || cursor_u8(&header) != sizeof(uint64_t))
        return false;
    table->has_start_lines = magic == MAGIC_1_20;
    table->function_count = cursor_u64(&header);
    cursor_u64(&header); /* the number of files */
    table->text_start = cursor_u64(&header);
    struct cursor *const parts[] = {&table->names, &table->units, &table->files, &table->values,
                                    &table->functions};
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        *parts[i] = cursor_at(whole, cursor_u64(&header));
    return !header.failed && table->function_count > 0 &&
           table->function_count < table->functions.left / 8 &&
           table->names.left > table->functions.left;
}

/* The record begins with the addresses of the table and of its names. */
static void read_module_record(struct go_table *table, struct cursor whole, uint64_t address)
{
    const uint64_t start[] = {address, address + (whole.left - table->names.left)};
    VEC_FOR (section, &table->file->sections) {
        const uint8_t *found =
            section->header.sh_flags & SHF_WRITE && section->data.left
                ? memmem(section->data.at, section->data.left, start, sizeof start)
                : NULL;
        if (!found)
            continue;
        const struct cursor record = cursor_at(section->data, (size_t)(found - section->data.at));
        table->text_start = u64_at(record, MODULE_TEXT);
        table->function_data = u64_at(record, table->has_start_lines ? MODULE_FUNCTION_DATA_1_20
                                                                     : MODULE_FUNCTION_DATA_1_18);
    }
}

bool has_go_mark(const struct elf_file *file)
{
    static const char mark[] = "\xff Go buildinf:";
    if (file->header.e_shnum)
        return elf_file_section(file, ".go.buildinfo") != NULL;
    VEC_FOR (section, &file->sections)
        if (section->header.sh_flags & SHF_WRITE && section->data.left &&
            memmem(section->data.at, section->data.left, mark, sizeof mark - 1))
            return true;
    return false;
}

bool go_table_open(struct go_table *table, const struct elf_file *file)
{
    *table = (struct go_table){.file = file};
    const bool is_go = has_go_mark(file);
    VEC_FOR (section, &file->sections) {
        /* An outside linker may have merged it into a larger section. */
        const bool is_own = text_ends_with(section->name, ".gopclntab");
        const bool may_hold = !file->header.e_shnum || strcmp(section->name, ".data.rel.ro") == 0;
        const size_t searched = is_own ? 1 : is_go && may_hold ? section->data.left : 0;
        for (size_t offset = 0; offset < searched; offset += 8) {
            const struct cursor whole = cursor_at(section->data, offset);
            if (!read_header(table, whole))
                continue;
            read_module_record(table, whole, section->header.sh_addr + offset);
            const struct elf_section *text = elf_file_section(file, ".text");
            if (!table->text_start && text && is_own)
                table->text_start = text->header.sh_addr;
            return table->text_start != 0;
        }
    }
    return false;
}

static size_t bytes_field(const struct go_table *table)
{
    return table->has_start_lines ? FIELD_BYTES_1_20 : FIELD_BYTES_1_18;
}

bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *function)
{
    if (index >= table->function_count)
        return false;
    const struct cursor record =
        cursor_at(table->functions, u32_at(table->functions, 2 * index + 1));
    const uint32_t flags = u32_at(record, bytes_field(table)) >> 8;
    *function = (struct go_function){
        .start = table->text_start + u32_at(table->functions, 2 * index),
        .end = table->text_start + u32_at(table->functions, 2 * index + 2),
        .name = string_at(table->names, u32_at(record, FIELD_NAME)),
        .is_outermost = flags & FLAG_TOP_FRAME,
        .writes_sp = flags & FLAG_SP_WRITE,
        .record = record,
    };
    return true;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    uint64_t low = 0;
    for (uint64_t high = table->function_count; high - low > 1;) {
        const uint64_t middle = low + (high - low) / 2;
        *(table->text_start + u32_at(table->functions, 2 * middle) <= address ? &low : &high) =
            middle;
    }
    return go_table_function(table, low, function) && address >= function->start &&
           address < function->end;
}

/* A table is pairs of varints: a change of value, and for how much code that holds. */
static int64_t value_at(const struct go_table *table, uint32_t offset,
                        const struct go_function *function, uint64_t address)
{
    struct cursor pairs = cursor_at(table->values, offset);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function->start;
         offset && pairs.left && (pairs.at[0] || end == function->start);) {
        value += (uint32_t)cursor_zigzag(&pairs);
        end += (uint64_t)cursor_varint32(&pairs) * table->code_unit;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

int64_t go_frame_size(const struct go_table *table, const struct go_function *function,
                      uint64_t address)
{
    return value_at(table, u32_at(function->record, FIELD_SP_TABLE), function, address);
}

static struct go_frame frame_at(const struct go_table *table, const struct go_function *function,
                                uint64_t address, const char *name)
{
    const int64_t file =
        value_at(table, u32_at(function->record, FIELD_FILE_TABLE), function, address);
    const int64_t line =
        value_at(table, u32_at(function->record, FIELD_LINE_TABLE), function, address);
    if (file < 0 || line < 0)
        return (struct go_frame){name, "", 0};
    const uint32_t path =
        u32_at(table->units, u32_at(function->record, FIELD_UNIT) + (uint64_t)file);
    return (struct go_frame){name, string_at(table->files, path), (uint32_t)line};
}

static struct cursor inline_tree(const struct go_table *table, const struct go_function *function)
{
    const uint64_t table_count = u32_at(function->record, FIELD_TABLE_COUNT);
    const uint32_t data_count = u32_at(function->record, bytes_field(table)) >> 24;
    const uint32_t offset =
        u32_at(function->record, bytes_field(table) + 1 + table_count + DATA_INLINE_TREE);
    if (!table->function_data || table_count <= TABLE_INLINE_INDEX ||
        data_count <= DATA_INLINE_TREE || offset == UINT32_MAX)
        return (struct cursor){0};
    return elf_file_bytes_at(table->file, table->function_data + offset);
}

void go_frames_at(const struct go_table *table, const struct go_function *function,
                  uint64_t address, go_frame_vec *frames)
{
    /* A call is 32-bit fields, among them its name and then a position in its caller. */
    const uint64_t call_fields = table->has_start_lines ? 4 : 5,
                   name_field = table->has_start_lines ? 1 : 3;
    const struct cursor tree = inline_tree(table, function);
    const uint32_t indexes = u32_at(function->record, bytes_field(table) + 1 + TABLE_INLINE_INDEX);
    for (int depth = 0; tree.left && depth < MAX_INLINE_DEPTH; depth++) {
        const int64_t index = value_at(table, indexes, function, address);
        if (index < 0)
            break;
        const uint32_t name = u32_at(tree, (uint64_t)index * call_fields + name_field);
        const uint64_t in_caller =
            function->start + u32_at(tree, (uint64_t)index * call_fields + name_field + 1);
        /* A later Go may move the data; a name that does not begin a string shows that. */
        if (!name || *string_at(table->names, name - 1) || !*string_at(table->names, name) ||
            in_caller >= function->end)
            break;
        VEC_PUSH(frames, frame_at(table, function, address, string_at(table->names, name)));
        address = in_caller;
    }
    VEC_PUSH(frames, frame_at(table, function, address, function->name));
}

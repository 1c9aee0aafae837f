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
    FLAG_ASSEMBLY = 4,
};
enum {
    TABLE_INLINE_INDEX = 2,
    DATA_INLINE_TREE = 3,
};

/* Words of the runtime's module record. */
enum {
    MODULE_TEXT = 22,
    /* The address of the functions' data moves between releases: word 38, 40 or 43 so far. */
    MODULE_FIRST_CANDIDATE = 36,
    MODULE_LAST_CANDIDATE = 63,
};

/* So many functions with inlined calls are asked about a candidate, and 3 in 4 must agree. */
#define WITNESS_COUNT 16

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

/* The record begins with the addresses of the table and of its names. Empty if there is none. */
static struct cursor find_module_record(const struct go_table *table, struct cursor whole,
                                        uint64_t address)
{
    const uint64_t start[] = {address, address + (whole.left - table->names.left)};
    struct cursor record = {0};
    VEC_FOR (section, &table->file->sections) {
        const uint8_t *found =
            section->header.sh_flags & SHF_WRITE && section->data.left
                ? memmem(section->data.at, section->data.left, start, sizeof start)
                : NULL;
        if (found)
            record = cursor_at(section->data, (size_t)(found - section->data.at));
    }
    return record;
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
        .is_assembly = flags & FLAG_ASSEMBLY,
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

/* Where the function's inlined calls lie in the functions' data; UINT32_MAX if it has none. */
static uint32_t inline_tree_offset(const struct go_table *table, const struct go_function *function)
{
    const uint64_t table_count = u32_at(function->record, FIELD_TABLE_COUNT);
    const uint32_t data_count = u32_at(function->record, bytes_field(table)) >> 24;
    return table_count > TABLE_INLINE_INDEX && data_count > DATA_INLINE_TREE
               ? u32_at(function->record, bytes_field(table) + 1 + table_count + DATA_INLINE_TREE)
               : UINT32_MAX;
}

/* The number of the innermost call that is inlined at the address. Negative if there is none. */
static int64_t inline_index(const struct go_table *table, const struct go_function *function,
                            uint64_t address)
{
    const uint32_t indexes = u32_at(function->record, bytes_field(table) + 1 + TABLE_INLINE_INDEX);
    return value_at(table, indexes, function, address);
}

struct inlined_call {
    const char *name;
    uint64_t in_caller; /* an address that has the line of the call */
};

/* False if the bytes make no sense as a call. */
static bool read_call(const struct go_table *table, const struct go_function *function,
                      struct cursor tree, uint64_t index, struct inlined_call *call)
{
    /* A call is 32-bit fields, among them its name and then a position in its caller. */
    const uint64_t name_field = table->has_start_lines ? 4 * index + 1 : 5 * index + 3;
    const uint32_t name = u32_at(tree, name_field);
    *call = (struct inlined_call){string_at(table->names, name),
                                  function->start + u32_at(tree, name_field + 1)};
    return name && name < table->names.left - table->units.left &&
           !*string_at(table->names, name - 1) && *call->name && call->in_caller < function->end;
}

/* A function's first inlined call is made by the function itself. */
static bool explains_inlined_calls(const struct go_table *table, uint64_t function_data)
{
    int witnesses = 0, agreeing = 0;
    struct go_function function;
    for (uint64_t i = 0; witnesses < WITNESS_COUNT && go_table_function(table, i, &function); i++) {
        const uint32_t offset = inline_tree_offset(table, &function);
        if (offset == UINT32_MAX)
            continue;
        struct inlined_call call;
        agreeing += read_call(table, &function,
                              elf_file_bytes_at(table->file, function_data + offset), 0, &call) &&
                    inline_index(table, &function, call.in_caller) < 0;
        witnesses++;
    }
    return 4 * agreeing >= 3 * witnesses;
}

static uint64_t find_function_data(const struct go_table *table, struct cursor record)
{
    for (uint64_t word = MODULE_FIRST_CANDIDATE; word <= MODULE_LAST_CANDIDATE; word++) {
        const uint64_t candidate = u64_at(record, word);
        if (candidate && explains_inlined_calls(table, candidate))
            return candidate;
    }
    return 0;
}

bool go_frames_at(const struct go_table *table, const struct go_function *function,
                  uint64_t address, go_frame_vec *frames)
{
    const uint32_t offset = inline_tree_offset(table, function);
    const struct cursor tree = table->function_data
                                   ? elf_file_bytes_at(table->file, table->function_data + offset)
                                   : (struct cursor){0};
    int64_t index = offset == UINT32_MAX ? -1 : inline_index(table, function, address);
    struct inlined_call call;
    for (int depth = 0; index >= 0 && depth < MAX_INLINE_DEPTH &&
                        read_call(table, function, tree, (uint64_t)index, &call);
         depth++) {
        VEC_PUSH(frames, frame_at(table, function, address, call.name));
        address = call.in_caller;
        index = inline_index(table, function, address);
    }
    /* Inside a call that is not known, the line is the callee's. */
    VEC_PUSH(frames, index < 0 ? frame_at(table, function, address, function->name)
                               : (struct go_frame){function->name, "", 0});
    return index < 0;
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
            const struct cursor record =
                find_module_record(table, whole, section->header.sh_addr + offset);
            if (record.left)
                table->text_start = u64_at(record, MODULE_TEXT);
            const struct elf_section *text = elf_file_section(file, ".text");
            if (!table->text_start && text && is_own)
                table->text_start = text->header.sh_addr;
            table->function_data = find_function_data(table, record);
            return table->text_start != 0;
        }
    }
    return false;
}

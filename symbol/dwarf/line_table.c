#include "symbol/dwarf/line_table.h"

#include <dwarf.h>

struct line_program {
    struct cursor code;
    struct cursor operand_counts; /* of the standard opcodes, from 1 */
    uint8_t instruction_size, line_range, first_special;
    int8_t line_base;
};

static bool read_header(struct cursor section, struct line_program *program)
{
    uint64_t length = cursor_u32(&section);
    const size_t offset_size = length == UINT32_MAX ? 8 : 4;
    if (offset_size == 8)
        length = cursor_u64(&section);
    struct cursor rest = cursor_part(&section, length);
    const uint16_t version = cursor_u16(&rest);
    cursor_take(&rest, version >= 5 ? 2 : 0); /* the sizes of addresses and of segments */
    struct cursor header = cursor_part(&rest, cursor_fixed(&rest, offset_size));
    program->code = rest;
    program->instruction_size = cursor_u8(&header);
    cursor_take(&header, version >= 4 ? 2 : 1); /* operations in a bundle; is_stmt's default */
    program->line_base = (int8_t)cursor_signed(&header, 1);
    program->line_range = cursor_u8(&header);
    program->first_special = cursor_u8(&header);
    program->operand_counts = header;
    return !header.failed && version >= 2 && version <= 5 && program->line_range;
}

/* Linkers move what they discard to address 0, or to the very last, from where it wraps round. */
static void end_sequence(struct line_table *table, size_t first_row, uint64_t end)
{
    const size_t count = table->rows.count - first_row;
    const uint64_t start = count ? table->rows.items[first_row].elf_address : 0;
    if (start && start < end)
        VEC_PUSH(&table->sequences,
                 {.start = start, .end = end, .first_row = first_row, .row_count = count});
    else
        table->rows.count = first_row;
}

static void skip_operands(struct line_program *program, uint8_t opcode)
{
    struct cursor counts = cursor_at(program->operand_counts, opcode - 1U);
    for (uint8_t count = cursor_u8(&counts); count > 0; count--)
        cursor_varint(&program->code);
}

static void run_program(struct line_table *table, struct line_program *program)
{
    static const struct line_row initial = {.file = 1, .line = 1};
    struct cursor *code = &program->code;
    const uint64_t step = program->instruction_size;
    struct line_row row = initial;
    size_t first_row = 0;
    while (code->left) {
        const uint8_t opcode = cursor_u8(code);
        if (opcode >= program->first_special) {
            const uint8_t special = opcode - program->first_special;
            row.elf_address += step * (special / program->line_range);
            row.line += (uint32_t)(program->line_base + special % program->line_range);
            VEC_PUSH(&table->rows, row);
            continue;
        }
        switch (opcode) {
        case 0: {
            struct cursor extended = cursor_sized(code);
            const uint8_t operation = cursor_u8(&extended);
            if (operation == DW_LNE_set_address)
                row.elf_address = cursor_fixed(&extended, MIN(extended.left, (size_t)8));
            if (operation == DW_LNE_end_sequence) {
                end_sequence(table, first_row, row.elf_address);
                first_row = table->rows.count;
                row = initial;
            }
            break;
        }
        case DW_LNS_copy:
            VEC_PUSH(&table->rows, row);
            break;
        case DW_LNS_advance_pc:
            row.elf_address += step * cursor_varint(code);
            break;
        case DW_LNS_advance_line:
            row.line += (uint32_t)cursor_signed_varint(code);
            break;
        case DW_LNS_set_file:
            row.file = (uint32_t)cursor_varint(code);
            break;
        case DW_LNS_const_add_pc:
            row.elf_address += step * ((255U - program->first_special) / program->line_range);
            break;
        case DW_LNS_fixed_advance_pc:
            row.elf_address += cursor_u16(code);
            break;
        default:
            skip_operands(program, opcode);
        }
    }
}

void line_table_load(struct line_table *table, const struct dwarf_file *file, Dwarf_Die *unit)
{
    const struct elf_section *section = elf_file_debug_section(file->sections, "line");
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    struct line_program program;
    if (!section || dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0 ||
        !read_header(cursor_at(section->data, offset), &program))
        return;
    run_program(table, &program);
    VEC_SORT_BY(&table->sequences, start);
    uint64_t reach = 0;
    VEC_FOR (sequence, &table->sequences)
        sequence->reach = reach = MAX(reach, sequence->end);
}

void line_table_deinit(struct line_table *table)
{
    VEC_FREE(&table->rows);
    VEC_FREE(&table->sequences);
}

static size_t rows_up_to(const struct line_table *table, const struct line_sequence *sequence,
                         uint64_t elf_address)
{
    return count_keys_up_to(&table->rows.items[sequence->first_row], sequence->row_count,
                            sizeof(struct line_row), offsetof(struct line_row, elf_address),
                            elf_address);
}

/* A function's own sequence has a row at its start, with a line at or soon after its name. */
static uint64_t distance_from_hint(const struct line_table *table,
                                   const struct line_sequence *sequence, struct line_hint hint)
{
    const size_t before = rows_up_to(table, sequence, hint.start - 1);
    const struct line_row *first = &table->rows.items[sequence->first_row + before];
    if (before == sequence->row_count || first->elf_address != hint.start)
        return UINT64_MAX;
    return (uint32_t)(first->line - hint.declared_line);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t elf_address,
                                       struct line_hint hint)
{
    const struct line_sequence *best = NULL;
    for (size_t number = VEC_COUNT_UP_TO(&table->sequences, start, elf_address);
         number && table->sequences.items[number - 1].reach > elf_address; number--) {
        const struct line_sequence *sequence = &table->sequences.items[number - 1];
        if (sequence->end > elf_address && (!best || distance_from_hint(table, sequence, hint) <=
                                                         distance_from_hint(table, best, hint)))
            best = sequence;
    }
    const size_t count = best ? rows_up_to(table, best, elf_address) : 0;
    return count ? &table->rows.items[best->first_row + count - 1] : NULL;
}

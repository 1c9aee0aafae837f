#include "record/runtime/python/python_lines.h"

/* 3.9: pairs of a step in the code, and the change of line that takes effect there. */
static uint32_t line_by_steps(struct cursor table, uint32_t line, uint64_t offset)
{
    for (uint64_t at = 0; table.left >= 2 && (at += cursor_u8(&table)) <= offset;)
        line += (uint32_t)cursor_signed(&table, 1);
    return line;
}

/* 3.10: pairs of the length of a range, and the change of line for it. */
static uint32_t line_by_ranges(struct cursor table, uint32_t line, uint64_t offset)
{
    const int64_t no_line = -128;
    for (uint64_t end = 0; table.left >= 2;) {
        end += cursor_u8(&table);
        const int64_t change = cursor_signed(&table, 1);
        line += change == no_line ? 0 : (uint32_t)change;
        if (offset < end)
            return change == no_line ? 0 : line;
    }
    return 0;
}

/* Groups of six bits, lowest first, with the sign in the lowest bit of all. */
static uint32_t take_signed_varint(struct cursor *table)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 6) {
        const uint8_t byte = cursor_u8(table);
        value |= (uint32_t)(byte & 63) << shift;
        if (!(byte & 64))
            break;
    }
    return value & 1 ? 0 - (value >> 1) : value >> 1;
}

/* From 3.11: entries whose first byte, and no other, has its top bit set. */
static uint32_t line_by_locations(struct cursor table, uint32_t line, uint64_t offset)
{
    enum {
        SAME_LINE = 10, /* it and the next two forms step by 0, 1 and 2 lines */
        NO_COLUMNS = 13,
        LONG_FORM = 14,
        NO_LOCATION = 15,
    };
    for (uint64_t end = 0; table.left;) {
        const uint8_t head = cursor_u8(&table), form = head >> 3 & 15;
        if (!(head & 128))
            continue;
        end += UINT64_C(2) * ((head & 7U) + 1);
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += take_signed_varint(&table);
        else if (form >= SAME_LINE && form != NO_LOCATION)
            line += form - SAME_LINE;
        if (offset < end)
            return form == NO_LOCATION ? 0 : line;
    }
    return 0;
}

uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, uint64_t offset)
{
    return (minor >= 11   ? line_by_locations
            : minor == 10 ? line_by_ranges
                          : line_by_steps)(table, first_line, offset);
}

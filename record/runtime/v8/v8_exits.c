#include "record/runtime/v8/v8_exits.h"

#define MAX_SAFEPOINT_BYTES (256 * KIB)
#define MAX_INSTRUCTIONS 64
#define MAX_INSTRUCTION_SIZE 15

enum {
    STREAM_RELOCATIONS = 16,
    STREAM_BODY_SIZE = 24, /* with the tables that follow the instructions */
    LONG_TAG = 3,
};

/* The modes of relocations that have data, counted from the first of an exit's. */
enum {
    MODE_CONSTANT_POOL = -2,
    MODE_SCRIPT_OFFSET = 0,
    MODE_INLINING,
    MODE_REASON,
    MODE_NUMBER,
    MODE_NODE,
    MODE_JUMP,
};

typedef VEC(struct js_exit) exit_vec;

/* Relocations are written from the end of their array backwards. */
static uint32_t take_backwards(struct cursor *in, size_t size)
{
    uint32_t value = 0;
    for (size_t i = 0; i < size && in->left; i++)
        value |= (uint32_t)in->at[--in->left] << 8 * i;
    return value;
}

static uint64_t take_jump(struct cursor *in)
{
    uint64_t jump = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 28; shift += 7) {
        byte = take_backwards(in, 1);
        jump |= (uint64_t)(byte & 0x7f) << shift;
    }
    return jump << 6;
}

static void list_exits(struct cursor in, int first_mode, exit_vec *exits)
{
    struct js_exit next = {0};
    while (in.left) {
        const uint32_t head = take_backwards(&in, 1);
        const int mode = (int)(head >> 2) - first_mode;
        if (head % 4 != LONG_TAG || mode == MODE_JUMP) {
            next.offset += head % 4 != LONG_TAG ? head >> 2 : take_jump(&in);
            continue;
        }
        next.offset += take_backwards(&in, 1);
        const uint32_t data = take_backwards(&in, mode < MODE_CONSTANT_POOL ? 0
                                                  : mode == MODE_REASON     ? 1
                                                                            : 4);
        if (mode == MODE_SCRIPT_OFFSET)
            next.position = (uint64_t)((data + 1) & 0x3fffffff) << 1;
        else if (mode == MODE_INLINING)
            next.position |= (uint64_t)((data + 1) & 0xffff) << 31;
        next.number = data;
        if (mode == MODE_NUMBER)
            VEC_PUSH(exits, next);
    }
}

struct js_exits js_exits_read(struct script_walk *walk, uint64_t header, struct stack_span code)
{
    if (!v8_at(walk, V8_FIRST_EXIT_MODE))
        return (struct js_exits){0};
    AUTO_VEC exit_vec exits = {0};
    list_exits(v8_keep_bytes(walk, remote_word(&walk->remote, header + STREAM_RELOCATIONS)),
               (int)v8_at(walk, V8_FIRST_EXIT_MODE), &exits);
    const size_t size =
        MIN(excess(code.start + remote_u32(&walk->remote, header + STREAM_BODY_SIZE), code.end),
            MAX_SAFEPOINT_BYTES);
    if (!exits.count)
        return (struct js_exits){0};
    walk->table.size = 0;
    remote_append(&walk->remote, code.end, size, &walk->table);
    struct code_cache *cache = &walk->process->code;
    return (struct js_exits){exits.count,
                             code_cache_keep(cache, exits.items, exits.count * sizeof *exits.items),
                             cursor_over(code_cache_keep(cache, walk->table.bytes, size), size)};
}

static const struct js_exit *exit_at(const struct js_exits *exits, uint64_t offset)
{
    const size_t count = count_keys_up_to(exits->items, exits->count, sizeof *exits->items,
                                          offsetof(struct js_exit, offset), offset);
    return count && exits->items[count - 1].offset == offset ? &exits->items[count - 1] : NULL;
}

/*
 * The table's header differs between versions, but a row always begins with the return address,
 * and one more than its exit's number and offset, each in as few bytes as all rows need.
 */
const struct js_exit *js_exit_of_call(const struct js_exits *exits, uint64_t offset)
{
    for (struct cursor rest = exits->safepoints; rest.left; cursor_u8(&rest)) {
        for (size_t widths = 0; widths < 6 && *rest.at == (uint8_t)offset; widths++) {
            const size_t offset_width = 1 + widths / 2, number_width = 1 + widths % 2;
            struct cursor row = rest;
            const uint64_t pc = cursor_fixed(&row, offset_width),
                           number = cursor_fixed(&row, number_width) - 1;
            const struct js_exit *exit = exit_at(exits, cursor_fixed(&row, offset_width) - 1);
            if (pc == offset && exit && exit->number == number)
                return exit;
        }
    }
    return NULL;
}

const struct js_exit *js_exit_ahead(struct script_walk *walk, const struct js_exits *exits,
                                    struct stack_span code, uint64_t offset)
{
    const struct js_exit *exit = NULL;
    for (int i = 0; i < MAX_INSTRUCTIONS && !exit && offset < code.end - code.start; i++) {
        uint8_t bytes[MAX_INSTRUCTION_SIZE];
        const struct cursor next =
            cursor_over(bytes, MIN(sizeof bytes, code.end - code.start - offset));
        remote_copy(&walk->remote, code.start + offset, bytes, next.left);
        struct instruction each;
        if (!arch_native()->decode(next, &each) || each.effect > EFFECT_JUMP)
            break;
        offset += each.length;
        if (each.effect == EFFECT_CALL || each.effect == EFFECT_CALL_INDIRECT)
            exit = js_exit_of_call(exits, offset);
        else if (each.effect == EFFECT_BRANCH || each.effect == EFFECT_JUMP)
            exit = exit_at(exits, offset + (uint64_t)each.amount);
        offset += each.effect == EFFECT_JUMP ? (uint64_t)each.amount : 0;
    }
    return exit;
}

#include "record/runtime/python/python_variables.h"

#include <inttypes.h>

#include "format/base/text.h"
#include "record/runtime/python/python_kinds.h"

#define MAX_VARIABLES 64
#define MAX_SHOWN_CHARACTERS 64
#define DIGIT_BITS 30

static bool add_integer(const struct python_memory *memory, uint64_t object, struct buf *out)
{
    const uint64_t tag = python_member(memory, object, 0);
    const bool is_tagged = memory->layout->minor >= 12;
    const bool is_negative = is_tagged ? (tag & 3) == 2 : (int64_t)tag < 0;
    const uint64_t digits = is_tagged ? tag >> 3 : is_negative ? -tag : tag;
    unsigned __int128 value = 0;
    for (uint64_t i = MIN(digits, UINT64_C(3)); i-- > 0;)
        value = value << DIGIT_BITS |
                remote_u32(memory->remote, python_member_address(memory, object, 1) + 4 * i);
    if (digits > 3 || value > UINT64_MAX)
        return false;
    buf_printf(out, "%s%" PRIu64, is_negative ? "-" : "", (uint64_t)value);
    return true;
}

static bool add_float(const struct python_memory *memory, uint64_t object, struct buf *out)
{
    double value;
    remote_copy(memory->remote, python_member_address(memory, object, 0), &value, sizeof value);
    const size_t start = out->size;
    buf_printf(out, "%.15g", value);
    if (!strpbrk(buf_text(out) + start, ".en"))
        buf_add_text(out, ".0");
    return true;
}

static bool add_string(const struct python_memory *memory, uint64_t object, struct buf *out)
{
    AUTO_BUF struct buf text = {0};
    if (python_word(memory, object, PY_STRING_LENGTH) > MAX_SHOWN_CHARACTERS ||
        !python_string(memory, object, &text))
        return false;
    buf_add_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (!text.bytes[i] || text.bytes[i] == '"' || text.bytes[i] == '\\')
            buf_add_byte(out, '\\');
        buf_add_byte(out, text.bytes[i] ? text.bytes[i] : '0');
    }
    buf_add_byte(out, '"');
    return true;
}

static bool add_plain_value(struct python_walk *python, uint64_t object, struct buf *out)
{
    const struct python_memory *memory = &python->memory;
    switch (python_kind_of(python, object)) {
    case KIND_NONE:
        buf_add_text(out, "None");
        return true;
    case KIND_BOOL:
        buf_add_text(out, remote_u32(memory->remote, python_member_address(memory, object, 1))
                              ? "True"
                              : "False");
        return true;
    case KIND_INT:
        return add_integer(memory, object, out);
    case KIND_FLOAT:
        return add_float(memory, object, out);
    case KIND_STRING:
        return add_string(memory, object, out);
    default:
        return false;
    }
}

static void add_variable(struct python_walk *python, uint64_t name, uint64_t reference)
{
    struct script_walk *walk = python->walk;
    const struct python_memory *memory = &python->memory;
    uint64_t object = reference & ~REFERENCE_TAGS;
    if (python_kind_of(python, object) == KIND_CELL)
        object = python_member(memory, object, 0);
    walk->file.size = 0;
    if (!object || !python_string(memory, name, &walk->name))
        return;
    if (!add_plain_value(python, object, &walk->file)) {
        buf_add_byte(&walk->file, '<');
        python_type_name(memory, object, &walk->file);
        buf_add_byte(&walk->file, '>');
    }
    if (remote_take_success(&walk->remote) && walk->frames.count < MAX_SCRIPT_FRAMES)
        VEC_PUSH(&walk->frames,
                 {.function = script_walk_function(walk, &language_of_variables, 0)});
}

void python_add_variables(struct python_walk *python, uint64_t frame)
{
    const struct python_memory *memory = &python->memory;
    if (!frame)
        return;
    const uint64_t code = python_word(memory, frame, PY_FRAME_CODE) & ~REFERENCE_TAGS;
    AUTO_VEC u64_vec names = {0};
    python_items(python, python_word(memory, code, PY_CODE_LOCAL_NAMES), MAX_VARIABLES, &names);
    if (memory->layout->at[PY_CODE_CELL_NAMES])
        python_items(python, python_word(memory, code, PY_CODE_CELL_NAMES),
                     MAX_VARIABLES - names.count, &names);
    for (size_t i = 0; i < names.count; i++)
        add_variable(python, names.items[i], python_word(memory, frame + 8 * i, PY_FRAME_LOCALS));
    remote_take_success(memory->remote);
}

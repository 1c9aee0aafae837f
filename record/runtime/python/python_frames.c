#include "record/runtime/python/python_frames.h"

#include "record/runtime/python/python_lines.h"

/* In bytes from the start of the code. Negative before the first instruction. */
static int64_t offset_in_code(const struct python_memory *memory, uint64_t frame, uint64_t code)
{
    const struct python_layout *layout = memory->layout;
    if (layout->minor < 11) {
        const int64_t index =
            (int32_t)remote_u32(memory->remote, frame + layout->at[PY_FRAME_POSITION]);
        return layout->minor == 10 ? 2 * index : index;
    }
    const uint64_t copy = layout->at[PY_FRAME_COPY]
                              ? remote_u32(memory->remote, frame + layout->at[PY_FRAME_COPY])
                              : 0;
    const uint64_t start =
        copy ? remote_word(memory->remote, python_word(memory, code, PY_CODE_COPIES) + 8 + 8 * copy)
             : code + layout->at[PY_CODE_INSTRUCTIONS];
    return (int64_t)(python_word(memory, frame, PY_FRAME_POSITION) - start);
}

/* A freed code object's place is soon taken, and so is its name's. NULL if it is no code. */
static const struct script_frame *describe(struct python_walk *python, struct code_place place)
{
    struct script_walk *walk = python->walk;
    const struct python_memory *memory = &python->memory;
    const unsigned minor = memory->layout->minor;
    const uint64_t code = place.code;
    if (!python_has_type(memory, code, "code", &python->process->code_type) ||
        !python_string(memory, python_word(memory, code, PY_CODE_NAME), &walk->name) ||
        !python_string(memory, python_word(memory, code, PY_CODE_FILE), &walk->file))
        return NULL;
    const uint32_t first_line =
        remote_u32(memory->remote, code + memory->layout->at[PY_CODE_FIRST_LINE]);
    const uint64_t lines = python_word(memory, code, PY_CODE_LINES);
    const uint64_t fingerprint =
        hash_mix(hash_mix(hash_bytes(walk->name.bytes, walk->name.size), first_line),
                 hash_mix(hash_bytes(walk->file.bytes, walk->file.size), lines));
    const struct script_frame *known = script_walk_confirm(walk, place, fingerprint);
    if (known || !python_bytes(memory, lines, &walk->table))
        return known;
    const struct script_frame frame = {
        .function = script_walk_function(walk, minor < 11 ? &language_old_python : &language_python,
                                         first_line),
        .line = (int64_t)place.position < 0
                    ? first_line
                    : python_line_at(minor, cursor_over(walk->table.bytes, walk->table.size),
                                     first_line, place.position)};
    return script_walk_remember(walk, place, fingerprint, frame);
}

/* From 3.13, a call of a class has a frame of the interpreter's own under that of __init__. */
static bool is_shim(const struct script_function *function)
{
    return function->file[0] == '_' && strcmp(function->file, "__init__") == 0 &&
           strcmp(function->name, "__init__") == 0;
}

bool python_add_frame(struct python_walk *python, uint64_t frame)
{
    struct script_walk *walk = python->walk;
    const uint64_t code = python_word(&python->memory, frame, PY_FRAME_CODE) & ~REFERENCE_TAGS;
    const struct code_place place = {code, (uint64_t)offset_in_code(&python->memory, frame, code),
                                     0};
    const struct script_frame *found = script_walk_recall(walk, place);
    found = found ? found : describe(python, place);
    if (!remote_take_success(&walk->remote) || !found)
        return false;
    if (!is_shim(found->function)) {
        VEC_PUSH(&walk->frames, *found);
        if (!walk->tasks && (walk->extras.tasks || walk->extras.variables))
            VEC_PUSH(&walk->frame_addresses, frame);
    }
    python->outermost_frame = frame;
    return true;
}

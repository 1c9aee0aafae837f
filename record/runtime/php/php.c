#include "record/runtime/php/php.h"

#include "record/runtime/php/php_layout.h"

#define MAX_DELEGATES 256

enum {
    TYPE_STRING = 6,
    TYPE_OBJECT = 8,
    FUNCTION_IN_C = 1,
    FUNCTION_IN_PHP = 2,
    FUNCTION_EVALUATED = 4,
    BEGINS_LOOP = 1 << 17, /* it is the outermost frame that one call of the loop runs */
};

struct php_process {
    struct script_process base;
    const uint16_t *at;
};

/* A request frees its code, and the next puts other code there. These tell nearly any two apart. */
struct php_function {
    uint64_t name, owner;
    uint64_t code; /* its instructions, or its C function */
    uint64_t count, file, lines;
};

static struct script_process *create(const struct runtime_image *binary)
{
    const struct php_layout *layout = php_layout_for(binary->major, binary->minor);
    if (!layout)
        return NULL;
    struct php_process *process = NEW(struct php_process);
    process->at = layout->at;
    return &process->base;
}

static const uint16_t *offsets(const struct script_walk *walk)
{
    return CONTAINER_OF(walk->process, struct php_process, base)->at;
}

static uint64_t word_of(struct script_walk *walk, uint64_t object, enum php_field field)
{
    return remote_word(&walk->remote, object + offsets(walk)[field]);
}

/* An anonymous class's name goes on after a NUL, with where it stands. */
static bool add_string(struct script_walk *walk, uint64_t string, struct buf *out)
{
    const uint64_t length = word_of(walk, string, PHP_STRING_LENGTH);
    if ((remote_u32(&walk->remote, string + 4) & 0xf) != TYPE_STRING || length > MAX_SCRIPT_TEXT)
        return false;
    remote_append_text(&walk->remote, string + offsets(walk)[PHP_STRING_DATA], length, out);
    return true;
}

static bool read_names(struct script_walk *walk, const struct php_function *function)
{
    walk->name.size = walk->file.size = 0;
    if (function->name && function->owner) {
        if (!add_string(walk, word_of(walk, function->owner, PHP_CLASS_NAME), &walk->name))
            return false;
        buf_add_text(&walk->name, "::");
    }
    if (!function->name)
        buf_add_text(&walk->name, "{main}");
    return (!function->name || add_string(walk, function->name, &walk->name)) &&
           (!function->file || add_string(walk, function->file, &walk->file));
}

static bool holds_instruction(const struct script_walk *walk, const struct php_function *function,
                              uint64_t address)
{
    const uint64_t size = offsets(walk)[PHP_INSTRUCTION_SIZE], offset = address - function->code;
    return offset < function->count * size && offset % size == 0;
}

/* The loop keeps its place in the last register that calls preserve, and saves it only at need. */
static uint64_t running_instruction(const struct script_walk *walk,
                                    const struct php_function *function, uint64_t saved)
{
    const struct arch *arch = arch_native();
    const uint64_t *registers = walk->event->sample.registers;
    for (size_t reg = arch->register_count; reg-- > 0;)
        if (arch->callee_saved & REGISTER_BIT(reg) &&
            holds_instruction(walk, function, registers[reg]))
            return registers[reg];
    return saved;
}

static const struct script_frame *
describe(struct script_walk *walk, const struct php_function *function, uint64_t instruction)
{
    const struct code_place place = {function->code, instruction,
                                     hash_bytes(function, sizeof *function)};
    const struct script_frame *known = script_walk_recall(walk, place);
    if (known || !read_names(walk, function))
        return known;
    const uint64_t fingerprint = hash_mix(hash_bytes(walk->name.bytes, walk->name.size),
                                          hash_bytes(walk->file.bytes, walk->file.size));
    if ((known = script_walk_confirm(walk, place, fingerprint)))
        return known;
    struct script_frame frame = {0};
    if (!function->file)
        frame = (struct script_frame){.anchor_kind = ANCHOR_CALLS, .anchor = function->code};
    else if (holds_instruction(walk, function, instruction))
        frame.line = remote_u32(&walk->remote, instruction + offsets(walk)[PHP_INSTRUCTION_LINE]);
    if (walk->remote.failed)
        return NULL;
    frame.function = script_walk_function(walk, &language_php, (uint32_t)function->lines);
    return script_walk_remember(walk, place, fingerprint, frame);
}

static bool read_function(struct script_walk *walk, uint64_t address, struct php_function *function)
{
    const uint64_t type = remote_fixed(&walk->remote, address, 1);
    *function = (struct php_function){.name = word_of(walk, address, PHP_FUNCTION_NAME),
                                      .owner = word_of(walk, address, PHP_FUNCTION_CLASS)};
    if (type == FUNCTION_IN_C) {
        function->code = word_of(walk, address, PHP_FUNCTION_HANDLER);
        return true;
    }
    function->code = word_of(walk, address, PHP_CODE_INSTRUCTIONS);
    function->count = remote_u32(&walk->remote, address + offsets(walk)[PHP_CODE_COUNT]);
    function->file = word_of(walk, address, PHP_CODE_FILE);
    function->lines = word_of(walk, address, PHP_CODE_FIRST_LINE);
    return (type == FUNCTION_IN_PHP || type == FUNCTION_EVALUATED) && function->file;
}

static uint32_t call_flags(struct script_walk *walk, uint64_t frame)
{
    return remote_u32(&walk->remote, frame + offsets(walk)[PHP_FRAME_THIS] + 8);
}

enum outcome {
    GOES_ON,
    ENDS,
    FAILS,
};

static enum outcome add_frame(struct script_walk *walk, uint64_t address, bool is_running)
{
    struct php_function function;
    if (!read_function(walk, word_of(walk, address, PHP_FRAME_FUNCTION), &function))
        return FAILS;
    /* A fiber begins with such a frame. Whatever resumed it is on another native stack. */
    if (!function.file && !function.name)
        return walk->remote.failed ? FAILS : ENDS;
    uint64_t instruction = function.file ? word_of(walk, address, PHP_FRAME_INSTRUCTION) : 0;
    if (function.file && !walk->frames.count)
        instruction = running_instruction(walk, &function, instruction);
    const struct script_frame *described = describe(walk, &function, instruction);
    if (!described || walk->remote.failed || walk->frames.count == MAX_SCRIPT_FRAMES)
        return FAILS;
    struct script_frame frame = *described;
    if (function.file && is_running && call_flags(walk, address) & BEGINS_LOOP) {
        frame.anchor_kind = ANCHOR_RUN_BY;
        frame.anchor = walk->process->bias + walk->process->binary.eval_loop;
    }
    VEC_PUSH(&walk->frames, frame);
    return GOES_ON;
}

/* A frame with no function may stand for the generators that wait in `yield from`. */
static enum outcome add_delegators(struct script_walk *walk, uint64_t address)
{
    if ((call_flags(walk, address) & 0xff) != TYPE_OBJECT)
        return GOES_ON;
    walk->marks.count = 0;
    for (uint64_t generator = word_of(walk, address, PHP_FRAME_THIS), next;
         (next = word_of(walk, generator, PHP_GENERATOR_DELEGATE)); generator = next) {
        if (walk->marks.count == MAX_DELEGATES)
            return FAILS;
        VEC_PUSH(&walk->marks, word_of(walk, generator, PHP_GENERATOR_FRAME));
    }
    while (walk->marks.count)
        if (add_frame(walk, walk->marks.items[--walk->marks.count], false) != GOES_ON)
            return FAILS;
    return GOES_ON;
}

static bool walk_thread(struct script_walk *walk)
{
    /* A build that is not thread-safe runs scripts on one thread, though a library may add more. */
    if (walk->event->tid != walk->event->pid)
        return true;
    const uint64_t globals = walk->process->bias + walk->process->binary.state;
    enum outcome outcome = GOES_ON;
    size_t steps = 0;
    for (uint64_t frame = word_of(walk, globals, PHP_GLOBALS_FRAME); frame && outcome == GOES_ON;
         frame = word_of(walk, frame, PHP_FRAME_CALLER))
        outcome = steps++ == (size_t)2 * MAX_SCRIPT_FRAMES   ? FAILS
                  : word_of(walk, frame, PHP_FRAME_FUNCTION) ? add_frame(walk, frame, true)
                                                             : add_delegators(walk, frame);
    walk->is_cut = outcome == FAILS || walk->remote.failed;
    return walk->frames.count || !walk->is_cut;
}

const struct runtime_ops php_ops = {.create = create, .walk = walk_thread};

#include "record/runtime/v8/v8_code.h"

#include "format/base/clock.h"
#include "unwind/cpu.h"

#define MAX_CODE_SIZE MIB
#define MAX_LEADS 16
#define MAX_BYTECODE_SIZE MIB
#define LEAF_CODE_BYTES 64

/* Where no code was found, as in WebAssembly, it is not sought again for a while. */
#define NO_CODE_SHIFT 12
#define NO_CODE_TIME (100 * MILLISECOND)

enum {
    KIND_MASK = 15,
    KIND_REGULAR_EXPRESSION = 3,
    STREAM_CODE = 8,
    WRAPPER_SHARED = 8,
    BYTECODE_LENGTH = 8,
    INLINING_SIZE = 16,
};

/* A position in the source, and which inlined call it is in. Either is -1 if there is none. */
struct source_position {
    int64_t offset, inlining;
};

static struct source_position unpack_position(uint64_t bits)
{
    const bool is_in_other_language = bits & 1;
    return (struct source_position){is_in_other_language ? -1
                                                         : (int64_t)(bits >> 1 & 0x3fffffff) - 1,
                                    (int64_t)(bits >> 31 & 0xffff) - 1};
}

/*
 * The last position up to the offset, or else the first. Each row has two differences from the one
 * before, of which the first is negative unless it is a statement's.
 */
static struct source_position position_at(struct cursor table, int64_t code_offset)
{
    uint64_t bits = 0;
    for (uint64_t reached = 0; table.left;) {
        const uint64_t step = cursor_zigzag(&table);
        reached += (int64_t)step < 0 ? ~step : step;
        if (reached > (uint64_t)(code_offset + 1) && bits)
            break;
        bits += cursor_zigzag(&table);
    }
    return unpack_position(bits);
}

static struct js_code *keep_code(struct script_walk *walk, const struct js_code *found)
{
    if (!remote_take_success(&walk->remote))
        return NULL;
    struct js_code *code = CODE_CACHE_NEW(&walk->process->code, struct js_code);
    *code = *found;
    return code;
}

static bool is_stale(const struct js_code *code)
{
    return code->unit.is_stale || (code->function && code->function->unit.is_stale);
}

static const struct js_point *keep_point(struct script_walk *walk, uint64_t key,
                                         struct js_point found)
{
    struct js_point *point = CODE_CACHE_NEW(&walk->process->code, struct js_point);
    *point = found;
    code_cache_add_place(&walk->process->code, key, point);
    return point;
}

static struct js_code *bytecode_at(struct script_walk *walk, struct js_slots slots)
{
    struct code_cache *cache = &walk->process->code;
    const uint64_t key = v8_key(KEY_BYTECODE, slots.bytecode);
    struct code_unit *known = code_cache_find(cache, key);
    if (known && !is_stale(CONTAINER_OF(known, struct js_code, unit)))
        return CONTAINER_OF(known, struct js_code, unit);
    if (!v8_has_type(walk, slots.bytecode, V8_TYPE_BYTECODE))
        return NULL;
    struct js_code found = {.function = js_function_of_closure(walk, slots.closure),
                            .object = slots.bytecode};
    if (!found.function || !found.function->script)
        return NULL;
    /* The table may be made long after the bytecode. */
    const uint64_t slot = slots.bytecode - 1 + v8_at(walk, V8_BYTECODE_POSITIONS);
    found.positions = v8_keep_bytes(walk, remote_word(&walk->remote, slot));
    if (!found.positions.left)
        code_unit_witness(cache, &walk->remote, &found.unit, slot, 8);
    struct js_code *code = keep_code(walk, &found);
    if (code)
        idmap_put_pointer(&cache->units, key, &code->unit);
    return code;
}

/* Freed memory keeps its contents, so only a chain from the stack proves that code is alive. */
static void rely(struct script_walk *walk, struct js_code *code, uint64_t closure)
{
    struct code_cache *cache = &walk->process->code;
    if (code_cache_rely(cache, &walk->remote, &code->unit) && code->function && closure)
        code_cache_expect(cache, &walk->remote,
                          (struct expectation){&code->unit,
                                               closure - 1 + v8_at(walk, V8_FUNCTION_SHARED),
                                               code->function->shared});
    if (code->function)
        code_cache_rely(cache, &walk->remote, &code->function->unit);
}

const struct js_point *js_point_in_bytecode(struct script_walk *walk, struct js_slots slots,
                                            int64_t offset)
{
    const uint64_t key = hash_mix(v8_key(KEY_BYTECODE, slots.bytecode), (uint64_t)offset);
    const struct js_point *point = idmap_get_pointer(&walk->process->code.places, key);
    if (!point || is_stale(point->code)) {
        struct js_code *code = v8_is_object(slots.closure) ? bytecode_at(walk, slots) : NULL;
        if (!code)
            return NULL;
        const struct script_frame frame =
            js_frame_at(code->function, position_at(code->positions, offset).offset);
        point = keep_point(
            walk, key,
            (struct js_point){.code = code,
                              .frames = code_cache_keep_frames(&walk->process->code, &frame, 1)});
    }
    rely(walk, point->code, slots.closure);
    return point;
}

static uint64_t header_size(const struct script_walk *walk)
{
    return v8_at(walk, v8_at(walk, V8_STREAM_HEADER) ? V8_STREAM_HEADER : V8_CODE_HEADER);
}

/* Before V8 11, the instructions lie in the object that describes them. */
static uint64_t owner_of(struct script_walk *walk, uint64_t header)
{
    if (!v8_at(walk, V8_STREAM_HEADER))
        return v8_has_type(walk, header + 1, V8_TYPE_CODE) ? header + 1 : 0;
    const uint64_t code = remote_word(&walk->remote, header + STREAM_CODE);
    return v8_has_type(walk, code, V8_TYPE_CODE) &&
                   v8_member(walk, code, V8_CODE_START) == header + header_size(walk)
               ? code
               : 0;
}

/* The function's own code may have been replaced, so the header is sought before the address. */
static uint64_t find_header(struct script_walk *walk, uint64_t pc, uint64_t *object)
{
    enum {
        ALIGNMENT = 32
    };
    int leads = 0;
    for (uint64_t start = pc & -(uint64_t)ALIGNMENT;
         pc - start < MAX_CODE_SIZE && leads < MAX_LEADS; start -= ALIGNMENT) {
        uint64_t words[2];
        remote_copy(&walk->remote, start - header_size(walk), words, sizeof words);
        if (!remote_take_success(&walk->remote))
            break;
        if (words[0] % 8 > 1 || !v8_is_object(words[1]) || (words[0] | words[1]) >> 48 ||
            words[0] < MIB || words[1] < MIB)
            continue;
        leads++;
        if ((*object = owner_of(walk, start - header_size(walk))))
            return start - header_size(walk);
    }
    return 0;
}

static uint64_t optimised_function(struct script_walk *walk, uint64_t data)
{
    if (!v8_at(walk, V8_INDEX_WRAPPED_SHARED))
        return v8_element(walk, data, v8_at(walk, V8_INDEX_SHARED));
    return v8_word(walk, v8_element(walk, data, v8_at(walk, V8_INDEX_WRAPPED_SHARED)),
                   WRAPPER_SHARED);
}

static bool describe_code(struct script_walk *walk, struct js_slots slots, struct js_code *code)
{
    const uint64_t kind = v8_member(walk, code->object, V8_CODE_FLAGS) & KIND_MASK,
                   data = v8_member(walk, code->object, V8_CODE_DEOPTIMIZATION),
                   positions = v8_member(walk, code->object, V8_CODE_POSITIONS);
    if (kind == KIND_REGULAR_EXPRESSION)
        return true;
    if (kind < v8_at(walk, V8_KIND_BASELINE))
        return false;
    remote_want(&walk->remote, data - 1, 128);
    remote_want(&walk->remote, positions - 1, 512);
    code->is_baseline = kind == v8_at(walk, V8_KIND_BASELINE);
    code->positions = v8_keep_bytes(walk, positions);
    if (code->is_baseline) {
        /* It knows only its bytecode, whose function only a frame can tell. */
        const struct js_code *bytecode = slots.bytecode == data ? bytecode_at(walk, slots) : NULL;
        code->function = bytecode ? bytecode->function : NULL;
        code->bytecode_positions = bytecode ? bytecode->positions : (struct cursor){0};
    } else {
        code->inlinings =
            v8_keep_bytes(walk, v8_element(walk, data, v8_at(walk, V8_INDEX_INLININGS)));
        code->function = js_function_at(walk, optimised_function(walk, data));
        if (!code->positions.left)
            code->exits = js_exits_read(walk, code->unit.start - header_size(walk),
                                        (struct stack_span){code->unit.start, code->unit.end});
    }
    return code->function;
}

static struct js_code *machine_code_at(struct script_walk *walk, struct js_slots slots, uint64_t pc)
{
    struct code_cache *cache = &walk->process->code;
    struct code_unit *known = code_cache_find_at(cache, pc);
    if (known && !is_stale(CONTAINER_OF(known, struct js_code, unit)))
        return CONTAINER_OF(known, struct js_code, unit);
    const uint64_t barren = v8_key(KEY_NO_CODE, pc >> NO_CODE_SHIFT);
    if (walk->event->time < idmap_get(&cache->places, barren))
        return NULL;
    struct js_code found = {0};
    const uint64_t header = find_header(walk, pc, &found.object);
    if (!header) {
        code_cache_alloc(cache, 0);
        idmap_put(&cache->places, barren, walk->event->time + NO_CODE_TIME);
        return NULL;
    }
    found.unit.start = header + header_size(walk);
    found.unit.end =
        found.unit.start + remote_u32(&walk->remote, found.object - 1 + v8_at(walk, V8_CODE_SIZE));
    code_unit_witness(cache, &walk->remote, &found.unit, header + 8,
                      MIN(header_size(walk), UINT64_C(32)));
    const bool is_described = pc < found.unit.end &&
                              found.unit.end - header <= 64 * MAX_CODE_SIZE &&
                              describe_code(walk, slots, &found);
    walk->remote.failed |= !is_described;
    struct js_code *code = keep_code(walk, &found);
    if (code)
        code_cache_add_range(cache, &code->unit);
    return code;
}

/* Baseline code has a piece for its entry, and then one for each bytecode. The table has their
 * sizes. */
static int64_t bytecode_offset_at(struct script_walk *walk, const struct js_code *code,
                                  uint64_t pc_offset)
{
    enum {
        LAST_PREFIX = 3 /* they widen the operands: the even ones twice, the odd ones four times */
    };
    const char *const *sizes = v8_of(walk)->layout->measured.bytecode_sizes;
    const size_t opcode_count = strlen(sizes[0]);
    const uint64_t bytecode = v8_member(walk, code->object, V8_CODE_DEOPTIMIZATION),
                   length = MIN(v8_word(walk, bytecode, BYTECODE_LENGTH) >> 32,
                                (uint64_t)MAX_BYTECODE_SIZE);
    walk->table.size = 0;
    remote_append(&walk->remote, bytecode - 1 + v8_at(walk, V8_BYTECODE_DATA), length,
                  &walk->table);
    struct cursor pieces = code->positions;
    int64_t offset = -1;
    for (uint64_t end = cursor_varint(&pieces), next = 0;
         end <= pc_offset && pieces.left && next < length;) {
        struct cursor at = cursor_at(cursor_over(walk->table.bytes, length), next);
        const uint8_t first = cursor_u8(&at),
                      opcode = first <= LAST_PREFIX ? cursor_u8(&at) : first;
        if (opcode >= opcode_count)
            return -1;
        offset = (int64_t)next;
        next += first <= LAST_PREFIX ? 1 + (uint64_t)(sizes[1 + first % 2][opcode] - 'a')
                                     : (uint64_t)(sizes[0][opcode] - 'a');
        end += cursor_varint(&pieces);
    }
    return offset;
}

/* An inlined call has its position in its caller, and its function among the code's constants. */
static size_t find_inlined_frames(struct script_walk *walk, const struct js_code *code,
                                  struct source_position position, struct script_frame *frames)
{
    size_t count = 0;
    for (; position.inlining >= 0; count++) {
        struct cursor entry =
            cursor_at(code->inlinings, (uint64_t)position.inlining * INLINING_SIZE);
        const uint64_t call = cursor_u64(&entry);
        const int64_t index = cursor_signed(&entry, 4);
        const uint64_t data = v8_member(walk, code->object, V8_CODE_DEOPTIMIZATION),
                       literals = v8_element(walk, data, v8_at(walk, V8_INDEX_LITERALS));
        const struct js_function *function =
            index < 0 ? code->function
                      : js_function_at(walk, v8_element(walk, literals, (uint64_t)index));
        if (!function || entry.failed || count + 1 == MAX_INLINING)
            return 0;
        frames[count] = js_frame_at(function, position.offset);
        position = unpack_position(call);
    }
    frames[count] = js_frame_at(code->function, position.offset);
    return count + 1;
}

static struct source_position position_of(struct script_walk *walk, struct js_point *point,
                                          uint64_t pc, bool is_leaf)
{
    const struct js_code *code = point->code;
    const uint64_t offset = pc - code->unit.start, inside = offset - !is_leaf;
    if (code->is_baseline)
        return position_at(code->bytecode_positions, bytecode_offset_at(walk, code, inside));
    if (code->positions.left)
        return position_at(code->positions, (int64_t)inside);
    const struct js_exit *exit = is_leaf ? NULL : js_exit_of_call(&code->exits, offset);
    point->is_approximate = !exit && code->inlinings.left;
    if (!exit)
        exit = js_exit_ahead(walk, &code->exits,
                             (struct stack_span){code->unit.start, code->unit.end}, offset);
    return unpack_position(exit ? exit->position : 0);
}

static size_t find_frames(struct script_walk *walk, struct js_point *point, uint64_t pc,
                          bool is_leaf, struct script_frame *frames)
{
    if (point->code->function)
        return find_inlined_frames(walk, point->code, position_of(walk, point, pc, is_leaf),
                                   frames);
    walk->name.size = walk->file.size = 0;
    buf_add_text(&walk->name, "[regular expression]");
    *frames =
        (struct script_frame){.function = script_walk_function(walk, &language_javascript, 0)};
    return 1;
}

const struct js_point *js_point_in_machine_code(struct script_walk *walk, struct js_slots slots,
                                                uint64_t pc, bool is_leaf)
{
    const uint64_t key = v8_key(is_leaf ? KEY_LEAF : KEY_RETURN, pc), inside = pc - !is_leaf;
    const struct js_point *known = idmap_get_pointer(&walk->process->code.places, key);
    if (known && !is_stale(known->code))
        return known;
    uint8_t next[LEAF_CODE_BYTES];
    struct js_point point = {.code = machine_code_at(walk, slots, inside)};
    if (!point.code)
        return NULL;
    if (is_leaf) {
        const struct cursor code = cursor_over(next, MIN(sizeof next, point.code->unit.end - pc));
        remote_want(&walk->remote, pc, code.left);
        remote_copy(&walk->remote, pc, next, code.left);
        point.unfinished = unwind_cpu_for(arch_native())->unfinished_frame(code);
    }
    struct script_frame frames[MAX_INLINING];
    const size_t count = find_frames(walk, &point, pc, is_leaf, frames);
    if (!remote_take_success(&walk->remote) || !count) {
        rely(walk, point.code, 0); /* it may only have moved */
        return NULL;
    }
    point.frames = code_cache_keep_frames(&walk->process->code, frames, count);
    return keep_point(walk, key, point);
}

void js_point_confirm(struct script_walk *walk, const struct js_point *point, uint64_t closure)
{
    rely(walk, point->code, closure);
    if (point->is_approximate)
        walk->note = "in code from V8's Maglev compiler, the innermost inlined function is "
                     "approximate; for exact ones, start node with --no-maglev";
}

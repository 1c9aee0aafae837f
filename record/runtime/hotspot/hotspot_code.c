#include "record/runtime/hotspot/hotspot_code.h"

#include "format/base/text.h"
#include "record/runtime/hotspot/hotspot_methods.h"
#include "unwind/cpu.h"
#include "unwind/flow.h"

#define FREE_SEGMENT 255
#define MAX_HOPS 4096
#define MAX_BLOB_SIZE (64 * MIB)
#define MAX_FRAME_SIZE MIB
#define MAX_PROLOGUE 256
#define MAX_EPILOGUE 40
#define SMALL_TABLE (8 * KIB)

static uint64_t block_holding(struct script_walk *walk, uint64_t pc)
{
    const struct jvm *jvm = jvm_of(walk);
    for (const struct code_heap *heap = jvm->heaps; heap < jvm->heaps + jvm->heap_count; heap++) {
        if (pc < heap->start || pc >= heap->end)
            continue;
        uint64_t segment = (pc - heap->start) >> heap->shift;
        remote_want(&walk->remote, heap->map + excess(segment, 255),
                    MIN(segment, UINT64_C(255)) + 1);
        for (int hops = 0; hops < MAX_HOPS; hops++) {
            const uint64_t back = remote_fixed(&walk->remote, heap->map + segment, 1);
            if (back == FREE_SEGMENT || back > segment)
                break;
            if (!back)
                return heap->start + (segment << heap->shift);
            segment -= back;
        }
    }
    return 0;
}

/* Versions keep the same place as a pointer, or as an offset from `origin`. */
static uint64_t address_in(struct script_walk *walk, uint64_t blob, enum jvm_member member,
                           uint64_t origin)
{
    return jvm_read(walk, blob, member) + (jvm_of(walk)->members[member].width < 8 ? origin : 0);
}

static uint64_t metadata_of(struct script_walk *walk, uint64_t at)
{
    if (jvm_has(walk, JVM_BLOB_MUTABLE))
        return jvm_read(walk, at, JVM_BLOB_MUTABLE) + jvm_read(walk, at, JVM_BLOB_RELOCATION_SIZE);
    return address_in(
        walk, at, JVM_COMPILED_METADATA,
        jvm_has(walk, JVM_COMPILED_IMMUTABLE) ? address_in(walk, at, JVM_BLOB_DATA, at) : at);
}

static void describe_method(struct script_walk *walk, uint64_t at, struct code_blob *blob)
{
    const bool has_moved_tables = jvm_has(walk, JVM_COMPILED_IMMUTABLE);
    const uint64_t tables = has_moved_tables ? jvm_read(walk, at, JVM_COMPILED_IMMUTABLE) : at,
                   loop_entry = jvm_read(walk, at, JVM_COMPILED_LOOP_ENTRY);
    blob->method = jvm_read(walk, at, JVM_COMPILED_METHOD);
    blob->code = address_in(walk, at, JVM_BLOB_CODE, at);
    blob->body = blob->code + jvm_read(walk, at, JVM_BLOB_FRAME_COMPLETE);
    blob->entry = address_in(walk, at, JVM_COMPILED_ENTRY, blob->code);
    blob->entry = loop_entry > blob->entry && loop_entry < blob->body ? loop_entry : blob->entry;
    blob->stubs = address_in(walk, at, JVM_COMPILED_STUBS, at);
    blob->deoptimizers[0] = address_in(walk, at, JVM_COMPILED_DEOPTIMIZER, at);
    blob->deoptimizers[1] = address_in(walk, at, JVM_COMPILED_HANDLE_DEOPTIMIZER, at);
    blob->original_pc = jvm_read(walk, at, JVM_COMPILED_ORIGINAL_PC);
    blob->points = address_in(walk, at, JVM_COMPILED_POINTS, tables);
    blob->scopes = address_in(walk, at, JVM_COMPILED_SCOPES, tables);
    blob->points_end =
        has_moved_tables ? blob->scopes : address_in(walk, at, JVM_COMPILED_DEPENDENCIES, at);
    blob->metadata = metadata_of(walk, at);
    code_unit_witness(&walk->process->code, &walk->remote, &blob->unit,
                      at + jvm_at(walk, JVM_COMPILED_ID), 4);
}

static enum blob_kind kind_named(const char *name)
{
    if (strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0)
        return BLOB_METHOD;
    if (text_starts_with(name, "StubRoutines"))
        return BLOB_ROUTINES;
    if (text_starts_with(name, "flush_icache"))
        return BLOB_NATIVE;
    return strcasestr(name, "upcall") ? BLOB_UPCALL : BLOB_STUB;
}

static enum blob_kind kind_at(struct script_walk *walk, uint64_t name)
{
    struct jvm *jvm = jvm_of(walk);
    if (name && name == jvm->name_of_methods)
        return BLOB_METHOD;
    walk->name.size = 0;
    remote_append_text(&walk->remote, name, name ? 64 : 0, &walk->name);
    if (strcmp(buf_text(&walk->name), "nmethod") == 0)
        jvm->name_of_methods = name;
    return kind_named(buf_text(&walk->name));
}

static struct code_blob *blob_at(struct script_walk *walk, uint64_t pc)
{
    struct code_cache *cache = &walk->process->code;
    struct code_unit *known = code_cache_find_at(cache, pc);
    if (known) {
        code_cache_rely(cache, &walk->remote, known);
        return CONTAINER_OF(known, struct code_blob, unit);
    }
    const uint64_t block = block_holding(walk, pc), at = block + jvm_at(walk, JVM_SIZE_OF_BLOCK),
                   used = block + jvm_at(walk, JVM_BLOCK_USED);
    remote_want(&walk->remote, block, 512);
    const uint64_t size = jvm_read(walk, at, JVM_BLOB_SIZE);
    struct code_blob found = {.unit = {.start = at, .end = at + size},
                              .frame_size = 8 * jvm_read(walk, at, JVM_BLOB_FRAME_SIZE)};
    found.frame_size = found.frame_size <= MAX_FRAME_SIZE ? found.frame_size : 0;
    const bool is_there =
        remote_fixed(&walk->remote, used, 1) && size <= MAX_BLOB_SIZE && pc - at < size;
    if (is_there) {
        code_unit_witness(cache, &walk->remote, &found.unit, block, used + 1 - block);
        code_unit_witness(cache, &walk->remote, &found.unit, at + jvm_at(walk, JVM_BLOB_NAME), 8);
        found.kind = kind_at(walk, jvm_read(walk, at, JVM_BLOB_NAME));
        if (found.kind == BLOB_METHOD)
            describe_method(walk, at, &found);
    }
    if (!remote_take_success(&walk->remote) || !is_there)
        return NULL;
    struct code_blob *blob = CODE_CACHE_NEW(cache, struct code_blob);
    *blob = found;
    code_cache_add_range(cache, &blob->unit);
    return blob;
}

/* The first of the compiler's points at or after the offset, which it replaces. 0 if it has none.
 */
static uint64_t scope_from(struct script_walk *walk, const struct code_blob *blob, int64_t *offset)
{
    const uint64_t size = jvm_at(walk, JVM_SIZE_OF_POINT), bytes = blob->points_end - blob->points;
    const uint64_t count = bytes <= MAX_BLOB_SIZE ? bytes / size : 0;
    if (bytes <= SMALL_TABLE)
        remote_want(&walk->remote, blob->points, bytes);
    uint64_t low = 0;
    for (uint64_t high = count; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        if ((int64_t)jvm_read(walk, blob->points + middle * size, JVM_POINT_PC) < *offset)
            low = middle + 1;
        else
            high = middle;
    }
    *offset = low < count ? (int64_t)jvm_read(walk, blob->points + low * size, JVM_POINT_PC) : -1;
    return low < count ? jvm_read(walk, blob->points + low * size, JVM_POINT_SCOPE) : 0;
}

/* A scope names its caller's, its method and one more than its position. 0 if any is unreadable. */
static size_t read_scopes(struct script_walk *walk, const struct code_blob *blob, uint64_t scope,
                          struct script_frame *frames)
{
    size_t count = 0;
    while (scope) {
        uint8_t bytes[15];
        remote_copy(&walk->remote, blob->scopes + scope, bytes, sizeof bytes);
        struct cursor in = cursor_over(bytes, sizeof bytes);
        scope = jvm_unpack(walk, &in);
        const uint64_t index = jvm_unpack(walk, &in), position = jvm_unpack(walk, &in),
                       address = remote_word(&walk->remote, blob->metadata + 8 * (index - 1));
        const struct java_method *method = java_method_at(walk, address);
        if (!method || count == MAX_INLINING || (!scope && address != blob->method))
            return 0;
        frames[count++] = java_frame_at(method, (int64_t)position - 1);
    }
    return count;
}

static bool name_point(struct script_walk *walk, uint64_t pc, bool is_leaf,
                       struct code_point *point)
{
    const struct code_blob *blob = point->blob;
    const int64_t offset = (int64_t)(pc - blob->code);
    int64_t found = offset + is_leaf;
    const uint64_t scope = is_leaf && pc < blob->body ? 0 : scope_from(walk, blob, &found);
    point->follows_call = found == offset;
    struct script_frame frames[MAX_INLINING];
    size_t count = read_scopes(walk, blob, scope, frames);
    if (!scope) {
        const struct java_method *method = java_method_at(walk, blob->method);
        if (method)
            frames[count++] = pc < blob->body ? java_frame_at(method, -1)
                                              : (struct script_frame){.function = method->function};
    }
    point->frames = code_cache_keep_frames(&walk->process->code, frames, count);
    return count;
}

static struct frame_exit exit_of(const struct frame_shape *shape)
{
    const struct arch *arch = arch_native();
    const bool has_saved_fp = shape->saved_mask & REGISTER_BIT(arch->fp);
    return (struct frame_exit){
        .is_known = shape->size_is_exact && (shape->return_register == NO_REGISTER ||
                                             shape->return_register == arch->return_column),
        .is_in_link = shape->return_register != NO_REGISTER,
        .size = shape->size,
        .return_offset = shape->size + shape->return_offset,
        .fp_offset = has_saved_fp ? shape->size + shape->saved[arch->fp] : -1};
}

/* Whether a return comes before anything but the last steps of taking a frame down. */
static bool is_epilogue(struct cursor code)
{
    struct instruction each;
    for (; arch_native()->decode(code, &each); cursor_take(&code, each.length))
        if (each.effect >= EFFECT_CALL && each.effect != EFFECT_BRANCH)
            return each.effect == EFFECT_RETURN;
    return false;
}

/* While a frame is made or taken down, its instructions tell how far that has got. */
static struct frame_exit exit_from_leaf(struct script_walk *walk, const struct code_blob *blob,
                                        uint64_t pc, struct frame_exit when_complete)
{
    const struct arch *arch = arch_native();
    uint8_t code[MAX_PROLOGUE + MAX_EPILOGUE];
    struct frame_shape shape;
    if (pc >= blob->stubs)
        return (struct frame_exit){0};
    if (pc < blob->body) {
        const uint64_t done = excess(pc, blob->entry);
        if (done > MAX_PROLOGUE)
            return (struct frame_exit){0};
        remote_copy(&walk->remote, blob->entry, code, done + 16);
        return flow_frame_since_entry(arch, cursor_over(code, done + 16), done, &shape)
                   ? exit_of(&shape)
                   : (struct frame_exit){0};
    }
    const struct cursor rest = cursor_over(code, MIN(blob->unit.end - pc, (uint64_t)MAX_EPILOGUE));
    remote_copy(&walk->remote, pc, code, rest.left);
    return is_epilogue(rest) && flow_frame_until_return(arch, rest, 0, &shape) &&
                   shape.size_is_exact && shape.size < when_complete.size
               ? exit_of(&shape)
               : when_complete;
}

static bool follows_call(struct script_walk *walk, uint64_t pc)
{
    uint8_t code[MAX_CALL_SIZE];
    int64_t distance;
    remote_copy(&walk->remote, pc - sizeof code, code, sizeof code);
    return unwind_cpu_for(arch_native())->call_before(cursor_over(code, sizeof code), &distance) !=
           CALL_NONE;
}

static bool describe_point(struct script_walk *walk, uint64_t pc, bool is_leaf,
                           struct code_point *point)
{
    const struct code_blob *blob = point->blob;
    const int32_t size = (int32_t)blob->frame_size;
    const struct frame_exit complete = {
        .is_known = size >= 16, .size = size, .return_offset = size - 8, .fp_offset = size - 16};
    if (is_leaf && blob->kind == BLOB_METHOD)
        remote_want(&walk->remote, pc, MAX_EPILOGUE);
    if (blob->kind == BLOB_METHOD && (pc < blob->code || !name_point(walk, pc, is_leaf, point)))
        return false;
    if (!is_leaf) {
        point->exit = complete;
        point->follows_call = point->follows_call || follows_call(walk, pc);
    } else if (blob->kind == BLOB_METHOD) {
        point->exit = exit_from_leaf(walk, blob, pc, complete);
    }
    return true;
}

const struct code_point *hotspot_point_at(struct script_walk *walk, uint64_t pc, bool is_leaf)
{
    struct code_cache *cache = &walk->process->code;
    const uint64_t key = pc << 1 | is_leaf;
    const struct code_point *known = idmap_get_pointer(&cache->places, key);
    if (known && !known->blob->unit.is_stale) {
        code_cache_rely(cache, &walk->remote, &known->blob->unit);
        return known;
    }
    struct code_point found = {.blob = stack_span_holds(jvm_of(walk)->code, pc) ? blob_at(walk, pc)
                                                                                : NULL};
    if (!found.blob)
        return NULL;
    if (!is_leaf && (pc == found.blob->deoptimizers[0] || pc == found.blob->deoptimizers[1])) {
        found.is_deoptimized = found.follows_call = true;
    } else {
        const bool is_described = describe_point(walk, pc, is_leaf, &found);
        if (!remote_take_success(&walk->remote) || !is_described)
            return NULL;
    }
    struct code_point *point = CODE_CACHE_NEW(cache, struct code_point);
    *point = found;
    code_cache_add_place(cache, key, point);
    return point;
}

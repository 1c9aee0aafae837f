#include "record/runtime/hotspot/hotspot_layout.h"

#include "format/base/clock.h"
#include "format/base/text.h"
#include "symbol/runtime/hotspot.h"

#define MAX_ENTRIES 4096
#define MAX_NAME 128
#define RETRY_INTERVAL (20 * MILLISECOND)

/* Each has had up to three names. */
static const char *const names[JVM_MEMBER_COUNT][3] = {
    [JVM_BLOB_NAME] = {"CodeBlob::_name"},
    [JVM_BLOB_SIZE] = {"CodeBlob::_size"},
    [JVM_BLOB_FRAME_SIZE] = {"CodeBlob::_frame_size"},
    [JVM_BLOB_FRAME_COMPLETE] = {"CodeBlob::_frame_complete_offset"},
    [JVM_BLOB_DATA] = {"CodeBlob::_data_offset"},
    [JVM_BLOB_CODE] = {"CodeBlob::_code_begin", "CodeBlob::_code_offset"},
    [JVM_COMPILED_METHOD] = {"nmethod::_method", "CompiledMethod::_method"},
    [JVM_COMPILED_ID] = {"nmethod::_compile_id"},
    [JVM_COMPILED_ENTRY] = {"nmethod::_verified_entry_point", "nmethod::_verified_entry_offset"},
    [JVM_COMPILED_LOOP_ENTRY] = {"nmethod::_osr_entry_point"},
    [JVM_COMPILED_STUBS] = {"nmethod::_stub_offset"},
    [JVM_COMPILED_DEOPTIMIZER] = {"CompiledMethod::_deopt_handler_begin",
                                  "nmethod::_deopt_handler_offset", "nmethod::_deoptimize_offset"},
    [JVM_COMPILED_HANDLE_DEOPTIMIZER] = {"CompiledMethod::_deopt_mh_handler_begin",
                                         "nmethod::_deopt_mh_handler_offset",
                                         "nmethod::_deoptimize_mh_offset"},
    [JVM_COMPILED_ORIGINAL_PC] = {"nmethod::_orig_pc_offset"},
    [JVM_COMPILED_POINTS] = {"nmethod::_scopes_pcs_offset"},
    [JVM_COMPILED_SCOPES] = {"CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset"},
    [JVM_POINT_PC] = {"PcDesc::_pc_offset"},
    [JVM_POINT_SCOPE] = {"PcDesc::_scope_decode_offset"},
    [JVM_HEAP_MEMORY] = {"CodeHeap::_memory"},
    [JVM_HEAP_MAP] = {"CodeHeap::_segmap"},
    [JVM_HEAP_SHIFT] = {"CodeHeap::_log2_segment_size"},
    [JVM_SPACE_START] = {"VirtualSpace::_low_boundary"},
    [JVM_SPACE_END] = {"VirtualSpace::_high_boundary"},
    [JVM_BLOCK_USED] = {"HeapBlock::Header::_used"},
    [JVM_METHOD_CONSTANT] = {"Method::_constMethod"},
    [JVM_CONSTANT_POOL] = {"ConstMethod::_constants"},
    [JVM_CONSTANT_WORDS] = {"ConstMethod::_constMethod_size"},
    [JVM_CONSTANT_FLAGS] = {"ConstMethod::_flags", "ConstMethod::_flags._flags"},
    [JVM_CONSTANT_CODE_SIZE] = {"ConstMethod::_code_size"},
    [JVM_CONSTANT_NAME] = {"ConstMethod::_name_index"},
    [JVM_CONSTANT_SIGNATURE] = {"ConstMethod::_signature_index"},
    [JVM_POOL_CLASS] = {"ConstantPool::_pool_holder"},
    [JVM_CLASS_NAME] = {"Klass::_name"},
    [JVM_CLASS_POOL] = {"InstanceKlass::_constants"},
    [JVM_SYMBOL_LENGTH] = {"Symbol::_length"},
    [JVM_SYMBOL_TEXT] = {"Symbol::_body"},
    [JVM_THREAD_ANCHOR] = {"JavaThread::_anchor"},
    [JVM_THREAD_STACK_END] = {"JavaThread::_stack_base"},
    [JVM_THREAD_STACK_SIZE] = {"JavaThread::_stack_size"},
    [JVM_THREAD_OBJECT] = {"JavaThread::_threadObj"},
    [JVM_CALL_ANCHOR] = {"JavaCallWrapper::_anchor"},
    [JVM_ANCHOR_SP] = {"JavaFrameAnchor::_last_Java_sp"},
    [JVM_ANCHOR_FP] = {"JavaFrameAnchor::_last_Java_fp"},
    [JVM_ANCHOR_PC] = {"JavaFrameAnchor::_last_Java_pc"},
    [JVM_CALL_SLOT] = {"frame::entry_frame_call_wrapper_offset"},
    [JVM_INTERPRETER] = {"AbstractInterpreter::_code"},
    [JVM_QUEUE_START] = {"StubQueue::_stub_buffer"},
    [JVM_QUEUE_SIZE] = {"StubQueue::_buffer_limit"},
    [JVM_CALL_RETURN] = {"StubRoutines::_call_stub_return_address"},
    [JVM_FLAGS] = {"JVMFlag::flags", "Flag::flags"},
    [JVM_FLAG_COUNT] = {"JVMFlag::numFlags", "Flag::numFlags"},
    [JVM_FLAG_NAME] = {"JVMFlag::_name", "Flag::_name"},
    [JVM_FLAG_VALUE] = {"JVMFlag::_addr", "Flag::_addr"},
    [JVM_SIZE_OF_FLAG] = {"JVMFlag", "Flag"},
    [JVM_SIZE_OF_CONSTANT] = {"ConstMethod"},
    [JVM_SIZE_OF_POOL] = {"ConstantPool"},
    [JVM_SIZE_OF_BLOCK] = {"HeapBlock"},
    [JVM_SIZE_OF_POINT] = {"PcDesc"},
    [JVM_ONLY_HEAP] = {"CodeCache::_heap"},
    [JVM_HEAPS] = {"CodeCache::_heaps"},
    [JVM_LIST_COUNT] = {"GrowableArrayBase::_len", "GenericGrowableArray::_len"},
    [JVM_LIST_ITEMS] = {"GrowableArray<int>::_data"},
    [JVM_COMPILED_METADATA] = {"nmethod::_metadata_offset"},
    [JVM_COMPILED_DEPENDENCIES] = {"nmethod::_dependencies_offset"},
    [JVM_COMPILED_IMMUTABLE] = {"nmethod::_immutable_data"},
    [JVM_BLOB_MUTABLE] = {"CodeBlob::_mutable_data"},
    [JVM_BLOB_RELOCATION_SIZE] = {"CodeBlob::_relocation_size"},
    [JVM_POOL_FILE] = {"ConstantPool::_source_file_name_index"},
    [JVM_CLASS_FILE] = {"InstanceKlass::_source_file_name_index"},
    [JVM_CLASS_FIELDS] = {"InstanceKlass::_fields"},
    [JVM_CLASS_FIELD_COUNT] = {"InstanceKlass::_java_fields_count"},
    [JVM_CLASS_FIELD_STREAM] = {"InstanceKlass::_fieldinfo_stream"},
    [JVM_BYTES_DATA] = {"Array<u1>::_data"},
    [JVM_SHORTS_DATA] = {"Array<u2>::_data"},
    [JVM_HANDLE_OBJECT] = {"OopHandle::_obj"},
    [JVM_OBJECT_BASE] = {"Universe::_narrow_oop._base", "CompressedOops::_narrow_oop._base",
                         "CompressedOops::_base"},
    [JVM_OBJECT_SHIFT] = {"Universe::_narrow_oop._shift", "CompressedOops::_narrow_oop._shift",
                          "CompressedOops::_shift"},
    [JVM_THREAD_CLASS] =
        {"SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]",
         "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]"},
    [JVM_STRING_CLASS] =
        {"SystemDictionary::_well_known_klasses[SystemDictionary::String_klass_knum]",
         "vmClasses::_klasses[static_cast<int>(vmClassID::String_klass_knum)]"},
};

uint64_t jvm_read(struct script_walk *walk, uint64_t base, enum jvm_member member)
{
    const struct jvm_place *place = &jvm_of(walk)->members[member];
    const uint64_t value = remote_fixed(&walk->remote, base + place->at, place->width);
    const unsigned spare_bits = (64 - 8U * place->width) % 64;
    return place->is_signed ? (uint64_t)((int64_t)(value << spare_bits) >> spare_bits) : value;
}

uint32_t jvm_unpack(const struct script_walk *walk, struct cursor *in)
{
    const uint32_t excluded = walk->process->binary.major >= 20, low_values = 192 - excluded;
    uint32_t sum = 0;
    for (unsigned shift = 0; shift < 30; shift += 6) {
        const uint32_t digit = cursor_u8(in) - excluded;
        sum += digit << shift;
        if (digit < low_values)
            break;
    }
    return sum;
}

static const char *text_at(struct script_walk *walk, uint64_t address, struct buf *out)
{
    remote_append_text(&walk->remote, address, MAX_NAME, out);
    return buf_text(out);
}

static struct jvm_place *place_named(struct script_walk *walk, const char *name)
{
    for (size_t member = 0; member < JVM_MEMBER_COUNT; member++)
        for (size_t i = 0; i < ARRAY_SIZE(names[0]) && names[member][i]; i++)
            if (*name == *names[member][i] && strcmp(name, names[member][i]) == 0)
                return &jvm_of(walk)->members[member];
    return NULL;
}

static struct jvm_place typed_place(uint64_t at, const char *type)
{
    static const struct {
        const char *name;
        uint8_t width;
        bool is_signed;
    } types[] = {{"bool", 1, false},   {"u2", 2, false},       {"unsigned short", 2, false},
                 {"int16_t", 2, true}, {"uint16_t", 2, false}, {"int", 4, true},
                 {"u4", 4, false}};
    for (size_t i = 0; i < ARRAY_SIZE(types); i++)
        if (strcmp(type, types[i].name) == 0)
            return (struct jvm_place){at, types[i].width, types[i].is_signed};
    return (struct jvm_place){at, 8, false};
}

static void take_entry(struct script_walk *walk, enum hotspot_fact table, const uint64_t *words)
{
    walk->name.size = walk->table.size = 0;
    text_at(walk, words[0], &walk->name);
    if (table == HOTSPOT_FIELDS) {
        buf_add_text(&walk->name, "::");
        text_at(walk, words[1], &walk->name);
    }
    struct jvm_place *place = place_named(walk, buf_text(&walk->name));
    if (place && table == HOTSPOT_FIELDS)
        *place = typed_place((uint32_t)words[3] ? words[5] : words[4],
                             words[2] ? text_at(walk, words[2], &walk->table) : "");
    else if (place)
        *place = typed_place(table == HOTSPOT_TYPES ? words[4] : (uint64_t)(int32_t)words[1], "");
}

static bool read_tables(struct script_walk *walk)
{
    static const size_t sizes[] = {HOTSPOT_FIELD_SIZE, HOTSPOT_TYPE_SIZE, HOTSPOT_CONSTANT_SIZE};
    for (enum hotspot_fact table = 0; table < HOTSPOT_FACT_COUNT; table++) {
        const uint64_t start =
            remote_word(&walk->remote, walk->process->bias + walk->process->binary.facts[table]);
        for (size_t i = 0; i < MAX_ENTRIES; i++) {
            uint64_t words[HOTSPOT_FIELD_SIZE / 8] = {0};
            remote_copy(&walk->remote, start + i * sizes[table], words, sizes[table]);
            if (!words[0])
                break;
            take_entry(walk, table, words);
        }
    }
    for (enum jvm_member member = 0; member < FIRST_OPTIONAL_MEMBER; member++)
        if (!jvm_has(walk, member))
            return false;
    return remote_take_success(&walk->remote) && jvm_at(walk, JVM_SIZE_OF_POINT);
}

static void add_heap(struct script_walk *walk, uint64_t address)
{
    struct jvm *jvm = jvm_of(walk);
    const uint64_t memory = address + jvm_at(walk, JVM_HEAP_MEMORY);
    const struct code_heap heap = {
        jvm_read(walk, memory, JVM_SPACE_START), jvm_read(walk, memory, JVM_SPACE_END),
        jvm_read(walk, address + jvm_at(walk, JVM_HEAP_MAP), JVM_SPACE_START),
        (unsigned)jvm_read(walk, address, JVM_HEAP_SHIFT) % 32};
    jvm->code.start = jvm->heap_count ? MIN(jvm->code.start, heap.start) : heap.start;
    jvm->code.end = jvm->heap_count ? MAX(jvm->code.end, heap.end) : heap.end;
    jvm->heaps[jvm->heap_count++] = heap;
}

static void find_heaps(struct script_walk *walk)
{
    jvm_of(walk)->heap_count = 0;
    if (jvm_has(walk, JVM_ONLY_HEAP)) {
        add_heap(walk, jvm_read(walk, 0, JVM_ONLY_HEAP));
        return;
    }
    const uint64_t list = jvm_read(walk, 0, JVM_HEAPS),
                   items = jvm_read(walk, list, JVM_LIST_ITEMS),
                   count = jvm_read(walk, list, JVM_LIST_COUNT);
    for (size_t i = 0; i < MIN(count, (uint64_t)MAX_CODE_HEAPS); i++)
        add_heap(walk, remote_word(&walk->remote, items + 8 * i));
}

static void read_flags(struct script_walk *walk)
{
    struct jvm *jvm = jvm_of(walk);
    const struct {
        const char *name;
        bool *value;
    } wanted[] = {{"DebugNonSafepoints", &jvm->flags.debug_non_safepoints},
                  {"UseCompressedOops", &jvm->flags.compressed_objects},
                  {"UseCompressedClassPointers", &jvm->flags.compressed_classes},
                  {"UseCompactObjectHeaders", &jvm->flags.compact_headers},
                  {"UseZGC", &jvm->flags.zgc}};
    const uint64_t flags = jvm_read(walk, 0, JVM_FLAGS), count = jvm_read(walk, 0, JVM_FLAG_COUNT);
    for (uint64_t i = 0; i < MIN(count, (uint64_t)MAX_ENTRIES); i++) {
        const uint64_t flag = flags + i * jvm_at(walk, JVM_SIZE_OF_FLAG),
                       name = jvm_read(walk, flag, JVM_FLAG_NAME);
        walk->name.size = 0;
        const char *text = name ? text_at(walk, name, &walk->name) : "";
        for (size_t n = 0; n < ARRAY_SIZE(wanted); n++)
            if (strcmp(text, wanted[n].name) == 0)
                *wanted[n].value =
                    remote_fixed(&walk->remote, jvm_read(walk, flag, JVM_FLAG_VALUE), 1);
    }
}

enum jvm_state jvm_learn(struct script_walk *walk)
{
    struct jvm *jvm = jvm_of(walk);
    if (jvm->is_known)
        return JVM_READY;
    /* The tables are slow to read, and are filled in bit by bit as the library is loaded. */
    const bool may_be_ready = jvm_at(walk, JVM_INTERPRETER) && jvm_read(walk, 0, JVM_INTERPRETER);
    if (walk->event->time < jvm->next_try && (!may_be_ready || jvm->has_failed))
        return jvm->has_failed ? JVM_UNREADABLE : JVM_STARTING;
    jvm->next_try = walk->event->time + RETRY_INTERVAL;
    jvm->has_failed = may_be_ready;
    if (!read_tables(walk))
        return JVM_UNREADABLE;
    const uint64_t queue = jvm_read(walk, 0, JVM_INTERPRETER);
    jvm->call_return = jvm_read(walk, 0, JVM_CALL_RETURN);
    if (!queue || !jvm->call_return)
        return JVM_STARTING;
    jvm->interpreter.start = jvm_read(walk, queue, JVM_QUEUE_START);
    jvm->interpreter.end = jvm->interpreter.start + jvm_read(walk, queue, JVM_QUEUE_SIZE);
    find_heaps(walk);
    read_flags(walk);
    jvm->is_known =
        remote_take_success(&walk->remote) && stack_span_holds(jvm->code, jvm->call_return);
    return jvm->is_known ? JVM_READY : JVM_UNREADABLE;
}

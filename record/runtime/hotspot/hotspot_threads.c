#include "record/runtime/hotspot/hotspot_threads.h"

#include "format/base/text.h"
#include "record/runtime/hotspot/hotspot_methods.h"

#define UNPUBLISHED_CALL_SLOT ((uint64_t)-8) /* where a CPU has a link register */
#define MAX_LEADS 8
#define MAX_FIELD_BYTES (4 * KIB)
#define MAX_NAME_LENGTH 256

uint64_t hotspot_call_at(const struct script_walk *walk, uint64_t record)
{
    const uint64_t slot = jvm_has(walk, JVM_CALL_SLOT) ? jvm_at(walk, JVM_CALL_SLOT)
                                                       : UNPUBLISHED_CALL_SLOT,
                   call = script_walk_stack_word(walk, record + 8 * slot);
    return call > record && call < stack_region_end(&walk->event->sample.regions[0]) ? call : 0;
}

static bool is_sampled_thread(struct script_walk *walk, uint64_t thread)
{
    const uint64_t end = jvm_read(walk, thread, JVM_THREAD_STACK_END),
                   size = jvm_read(walk, thread, JVM_THREAD_STACK_SIZE);
    return remote_take_success(&walk->remote) &&
           end - walk->event->sample.regions[0].start - 1 < size;
}

/* Each call into Java leaves a description on the stack, which begins with the thread. */
static uint64_t search_stack(struct script_walk *walk)
{
    const struct stack_region *stack = &walk->event->sample.regions[0];
    const uint64_t mask = arch_native()->code_address_mask;
    for (size_t i = stack->word_count, leads = 0; i-- > 1 && leads < MAX_LEADS;) {
        if ((stack->words[i] & mask) != jvm_of(walk)->call_return)
            continue;
        const uint64_t thread =
            script_walk_stack_word(walk, hotspot_call_at(walk, stack->words[i - 1]));
        leads += thread != 0;
        if (thread && is_sampled_thread(walk, thread))
            return thread;
    }
    return 0;
}

uint64_t hotspot_thread(struct script_walk *walk)
{
    /* A thread that native code has attached gets another each time. */
    if (walk->thread->state) {
        remote_want(&walk->remote, walk->thread->state + jvm_at(walk, JVM_THREAD_ANCHOR), 24);
        remote_want(&walk->remote, walk->thread->state + jvm_at(walk, JVM_THREAD_STACK_END), 16);
    }
    if (!walk->thread->state || !is_sampled_thread(walk, walk->thread->state))
        walk->thread->state = search_stack(walk);
    return walk->thread->state;
}

static bool is_named(struct script_walk *walk, uint64_t class, uint64_t index, const char *name)
{
    const uint64_t symbol = java_pool_symbol(walk, jvm_read(walk, class, JVM_CLASS_POOL), index);
    return strcmp(java_symbol_text(walk, symbol, &walk->name), name) == 0;
}

static struct cursor read_array(struct script_walk *walk, uint64_t array, enum jvm_member data,
                                uint64_t item_size)
{
    walk->table.size = 0;
    remote_append(&walk->remote, array + jvm_at(walk, data),
                  MIN(remote_u32(&walk->remote, array) * item_size, MAX_FIELD_BYTES), &walk->table);
    return cursor_over(walk->table.bytes, walk->table.size);
}

/* Before Java 21, each field has six numbers of 16 bits. */
static uint64_t offset_in_table(struct script_walk *walk, uint64_t class, const char *name)
{
    struct cursor in =
        read_array(walk, jvm_read(walk, class, JVM_CLASS_FIELDS), JVM_SHORTS_DATA, 2);
    for (uint64_t left = jvm_read(walk, class, JVM_CLASS_FIELD_COUNT); left && in.left; left--) {
        cursor_take(&in, 2);
        const uint16_t index = cursor_u16(&in);
        cursor_take(&in, 4);
        const uint32_t packed = cursor_u32(&in);
        if (is_named(walk, class, index, name))
            return packed >> 2;
    }
    return 0;
}

/* Each field has five numbers, and one more for each of three of its flags. */
static uint64_t offset_in_stream(struct script_walk *walk, uint64_t class, const char *name)
{
    enum {
        FLAGS_WITH_NUMBERS = 1 << 0 | 1 << 2 | 1 << 4
    };
    struct cursor in =
        read_array(walk, jvm_read(walk, class, JVM_CLASS_FIELD_STREAM), JVM_BYTES_DATA, 1);
    uint32_t left = jvm_unpack(walk, &in);
    for (jvm_unpack(walk, &in); left && in.left; left--) {
        uint32_t numbers[5];
        for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
            numbers[i] = jvm_unpack(walk, &in);
        for (int i = __builtin_popcount(numbers[4] & FLAGS_WITH_NUMBERS); i > 0; i--)
            jvm_unpack(walk, &in);
        if (is_named(walk, class, numbers[0], name))
            return numbers[2];
    }
    return 0;
}

static uint64_t field_offset(struct script_walk *walk, enum jvm_member class, const char *name)
{
    return (jvm_has(walk, JVM_CLASS_FIELD_STREAM) ? offset_in_stream : offset_in_table)(
        walk, jvm_read(walk, 0, class), name);
}

static uint64_t reference_at(struct script_walk *walk, uint64_t slot)
{
    if (!jvm_of(walk)->flags.compressed_objects)
        return remote_word(&walk->remote, slot);
    return jvm_read(walk, 0, JVM_OBJECT_BASE) +
           ((uint64_t)remote_u32(&walk->remote, slot) << jvm_read(walk, 0, JVM_OBJECT_SHIFT) % 64);
}

/* Java 8 has only wide strings. */
static void read_string(struct script_walk *walk, uint64_t string, struct buf *out)
{
    const struct jvm *jvm = jvm_of(walk);
    const uint64_t array = reference_at(walk, string + jvm->offsets.string_value);
    const uint64_t header = jvm->flags.compact_headers      ? 8
                            : jvm->flags.compressed_classes ? 12
                                                            : 16;
    const bool has_coder = jvm->offsets.string_coder,
               is_wide =
                   !has_coder || remote_fixed(&walk->remote, string + jvm->offsets.string_coder, 1);
    const uint64_t size = (uint64_t)remote_u32(&walk->remote, array + header) << !has_coder;
    const bool is_padded = header == 16 && jvm->base.binary.major < 23;
    walk->table.size = 0;
    remote_append(&walk->remote, array + header + (is_padded ? 8 : 4),
                  MIN(size, (uint64_t)MAX_NAME_LENGTH << is_wide), &walk->table);
    text_add_units(out, cursor_over(walk->table.bytes, walk->table.size), is_wide ? 2 : 1);
}

void hotspot_read_thread_name(struct script_walk *walk, uint64_t thread)
{
    struct jvm *jvm = jvm_of(walk);
    /* ZGC's references mean nothing without its barriers. */
    if (!thread || jvm->flags.zgc || !jvm_has(walk, JVM_THREAD_CLASS))
        return;
    if (!jvm->offsets.thread_name || !jvm->offsets.string_value) {
        jvm->offsets.thread_name = field_offset(walk, JVM_THREAD_CLASS, "name");
        jvm->offsets.string_value = field_offset(walk, JVM_STRING_CLASS, "value");
        jvm->offsets.string_coder = field_offset(walk, JVM_STRING_CLASS, "coder");
    }
    uint64_t object = jvm_read(walk, thread, JVM_THREAD_OBJECT);
    if (jvm_has(walk, JVM_HANDLE_OBJECT))
        object = remote_word(&walk->remote, object);
    if (jvm->offsets.thread_name && jvm->offsets.string_value)
        read_string(walk, reference_at(walk, object + jvm->offsets.thread_name),
                    &walk->thread_name);
    if (!remote_take_success(&walk->remote))
        walk->thread_name.size = 0;
}

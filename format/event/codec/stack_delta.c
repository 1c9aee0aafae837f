#include "format/event/codec/stack_delta.h"

#include "format/event/codec/stack_image.h"

/* A change is a varint of (words skipped << 2 | kind) + 1 and its operand; 0 ends a list. */
enum change_kind {
    CHANGE_CLEAR,
    CHANGE_STACK_POINTER,
    CHANGE_KNOWN_CODE,
    CHANGE_NEW_CODE,
};

/*
 * A stack pointer close above its slot is most likely a saved frame pointer, and is written as that
 * distance. The others tend to be few and to recur, and are written as a distance from the top.
 */
#define NEAR_DISTANCE 512

struct thread_state {
    uint64_t weight;
    uint64_t sp;
    uint64_t registers[MAX_REGISTERS];
    struct stack_image images[MAX_STACK_REGIONS];
    /* The encoder's: what the last sample's words were judged by. */
    uint64_t judged_generation, judged_end;
};

void stack_delta_restart(struct stack_delta *delta)
{
    IDMAP_FOR (entry, &delta->threads) {
        struct thread_state *thread = entry->pointer;
        for (size_t i = 0; i < MAX_STACK_REGIONS; i++)
            stack_image_deinit(&thread->images[i]);
        free(thread);
    }
    idmap_deinit(&delta->threads);
    idmap_deinit(&delta->dictionary_ids);
    VEC_FREE(&delta->dictionary);
    VEC_FREE(&delta->chains);
    delta->image_bytes = 0;
}

static struct thread_state *thread_state(struct stack_delta *delta, uint32_t tid)
{
    struct thread_state *thread = idmap_get_pointer(&delta->threads, tid);
    if (!thread) {
        thread = NEW(struct thread_state);
        idmap_put_pointer(&delta->threads, tid, thread);
        delta->image_bytes += sizeof *thread;
    }
    return thread;
}

/* A thread's own stack is its last region, and keeps its image when a handler's comes first. */
static size_t image_slot(const struct sample_event *sample, size_t region)
{
    return sample->region_count - 1 - region;
}

static uint64_t newest_code(const struct stack_delta *delta)
{
    return delta->dictionary.count ? VEC_LAST(&delta->dictionary) : 0;
}

struct encoder {
    struct stack_delta *delta;
    const struct sample_event *sample;
    struct code_filter *filter;
    struct buf *out;
    const struct thread_state *thread;
    size_t next_index; /* in the list being written */
};

static void add_change(struct encoder *encoder, size_t index, enum change_kind kind)
{
    buf_add_varint(encoder->out, ((index - encoder->next_index) << 2 | kind) + 1);
    encoder->next_index = index + 1;
}

static void end_list(struct encoder *encoder)
{
    buf_add_byte(encoder->out, 0);
    encoder->next_index = 0;
}

static void add_code(struct encoder *encoder, size_t index, uint64_t address)
{
    struct stack_delta *delta = encoder->delta;
    const uintptr_t id = idmap_get(&delta->dictionary_ids, address);
    add_change(encoder, index, id ? CHANGE_KNOWN_CODE : CHANGE_NEW_CODE);
    if (id) {
        buf_add_varint(encoder->out, id - 1);
        return;
    }
    buf_add_zigzag(encoder->out, address - newest_code(delta));
    VEC_PUSH(&delta->dictionary, address);
    idmap_put(&delta->dictionary_ids, address, delta->dictionary.count);
}

/* Within one stack, a saved frame address always lies above the slot that holds it. */
static bool is_stack_pointer(const struct sample_event *sample, size_t region, uint64_t slot,
                             uint64_t word)
{
    for (size_t i = 0; i < sample->region_count; i++) {
        const struct stack_region *stack = &sample->regions[i];
        if (word >= (i == region ? slot : stack->start) && word <= stack_region_end(stack))
            return true;
    }
    return false;
}

/* Brings `*kept` up to date with a word found at `slot`. It may point `below` bytes below that. */
static inline void encode_word(struct encoder *encoder, size_t region, size_t index, uint64_t slot,
                               size_t below, uint64_t word, uint64_t *kept)
{
    const bool plausible = may_be_pointer(word);
    const bool stack = plausible && is_stack_pointer(encoder->sample, region, slot - below, word);
    if (!stack)
        word &= encoder->delta->arch->code_address_mask;
    if (!stack && !(plausible && encoder->filter->is_code(encoder->filter, word)))
        word = 0;
    if (word == *kept)
        return;
    *kept = word;
    if (!word) {
        add_change(encoder, index, CHANGE_CLEAR);
    } else if (stack) {
        add_change(encoder, index, CHANGE_STACK_POINTER);
        const uint64_t below_top = encoder->thread->images[0].end - word;
        const uint64_t far = below_top < UINT64_C(1) << 56 ? below_top << 2 | 1 : word << 2 | 3;
        buf_add_varint(encoder->out, word - slot < NEAR_DISTANCE ? (word - slot) << 1 : far);
    } else {
        add_code(encoder, index, word);
    }
}

static void encode_registers(struct encoder *encoder, struct thread_state *thread)
{
    const struct arch *arch = encoder->delta->arch;
    const uint64_t *registers = encoder->sample->registers;
    buf_add_zigzag(encoder->out, registers[arch->sp] - thread->sp);
    thread->sp = registers[arch->sp];
    for (size_t i = 0; i < arch->register_count; i++) {
        if (i == arch->pc) {
            /* Code by definition, though the filter may want to hear of it. */
            encoder->filter->is_code(encoder->filter, registers[i]);
            add_code(encoder, i, registers[i]);
        } else if (i != arch->sp) {
            /* With a link register, Go's frame pointer is a word below its stack pointer. */
            const size_t below = i == arch->fp && arch_has_link_register(arch) ? 8 : 0;
            encode_word(encoder, 0, i, thread->sp, below, registers[i], &thread->registers[i]);
        }
    }
    end_list(encoder);
}

static void encode_region(struct encoder *encoder, struct thread_state *thread, size_t index,
                          const struct stack_changes *changes)
{
    const struct stack_region *region = &encoder->sample->regions[index];
    struct stack_image *image = &thread->images[image_slot(encoder->sample, index)];
    buf_add_zigzag(encoder->out, region->start - thread->sp);
    buf_add_zigzag(encoder->out,
                   stack_region_end(region) - (image->words ? image->end : thread->sp));
    encoder->delta->image_bytes += stack_image_cover(image, region);
    uint64_t *kept = stack_image_at(image, region->start);
    const uint64_t *words = region->words;
    const size_t fresh_count =
        changes ? MIN(changes->fresh_count, region->word_count) : region->word_count;
    for (size_t i = 0; i < fresh_count; i++)
        if (may_be_pointer(words[i]) | (kept[i] != 0))
            encode_word(encoder, index, i, region->start + 8 * i, 0, words[i], &kept[i]);
    for (size_t n = 0; changes && n < changes->count && changes->indexes[n] < region->word_count;
         n++) {
        const size_t i = changes->indexes[n];
        encode_word(encoder, index, i, region->start + 8 * i, 0, words[i], &kept[i]);
    }
    end_list(encoder);
}

static void encode_regions(struct encoder *encoder, struct thread_state *thread)
{
    /*
     * A word that has not changed is still a pointer or still none, unless the mappings or the
     * stack's extent have changed. Then every word is looked at again.
     */
    const struct sample_event *sample = encoder->sample;
    const uint64_t end = sample->region_count == 1 ? stack_region_end(&sample->regions[0]) : 0;
    const bool verdicts_hold = sample->changes.known && end && end == thread->judged_end &&
                               encoder->filter->generation == thread->judged_generation;
    thread->judged_end = end;
    thread->judged_generation = encoder->filter->generation;
    buf_add_varint(encoder->out, sample->region_count);
    for (size_t i = 0; i < sample->region_count; i++)
        encode_region(encoder, thread, i, verdicts_hold ? &sample->changes : NULL);
}

static void encode_chain(struct encoder *encoder, const uint64_t *addresses, size_t count)
{
    count = MIN(count, (size_t)MAX_CHAIN_LENGTH);
    buf_add_varint(encoder->out, count);
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++)
        add_code(encoder, i, addresses[i]);
    end_list(encoder);
}

void stack_delta_encode(struct stack_delta *delta, uint32_t tid, const struct sample_event *sample,
                        uint32_t flags, struct code_filter *filter, struct buf *out)
{
    struct thread_state *thread = thread_state(delta, tid);
    struct encoder encoder = {
        .delta = delta, .sample = sample, .filter = filter, .out = out, .thread = thread};
    buf_add_varint(out, flags);
    if (sample->flags & SAMPLE_IN_SYSCALL)
        buf_add_varint(out, sample->syscall);
    buf_add_zigzag(out, sample->weight - thread->weight);
    thread->weight = sample->weight;
    encode_chain(&encoder, sample->kernel_chain.addresses, sample->kernel_chain.count);
    if (!(sample->flags & SAMPLE_HAS_REGISTERS))
        return;

    /* A broken chain of frame pointers runs on into the program's data, which is not to be kept. */
    const struct address_chain *chain = &sample->user_chain;
    size_t sound = 0;
    while (sound < chain->count && filter->is_code(filter, chain->addresses[sound]))
        sound++;
    encode_chain(&encoder, chain->addresses, sound);
    encode_registers(&encoder, thread);
    encode_regions(&encoder, thread);
}

/* Applies a list of changes to `count` words, of which word N lies at `base + N * stride`. */
static void decode_changes(struct stack_delta *delta, struct cursor *source, uint64_t *words,
                           size_t count, uint64_t base, uint64_t stride, uint64_t top)
{
    /* A copy stays in registers, where a store to `words` might otherwise have changed it. */
    struct cursor copy = *source, *in = &copy;
    size_t index = 0;
    for (uint64_t change; (change = cursor_varint(in)) != 0; index++) {
        const uint64_t skipped = (change - 1) >> 2;
        if (skipped >= count - index) {
            cursor_fail(in);
            break;
        }
        index += skipped;
        switch ((enum change_kind)((change - 1) & 3)) {
        case CHANGE_CLEAR:
            words[index] = 0;
            break;
        case CHANGE_STACK_POINTER: {
            const uint64_t operand = cursor_varint(in);
            words[index] = !(operand & 1) ? base + index * stride + (operand >> 1)
                           : operand & 2  ? operand >> 2
                                          : top - (operand >> 2);
            break;
        }
        case CHANGE_KNOWN_CODE: {
            const uint64_t id = cursor_varint(in);
            if (id < delta->dictionary.count)
                words[index] = delta->dictionary.items[id];
            else
                cursor_fail(in);
            break;
        }
        case CHANGE_NEW_CODE:
            words[index] = newest_code(delta) + cursor_zigzag(in);
            VEC_PUSH(&delta->dictionary, words[index]);
            break;
        }
    }
    *source = copy;
}

static struct address_chain decode_chain(struct stack_delta *delta, struct cursor *in)
{
    const size_t count = cursor_varint_up_to(in, MIN(in->left, (size_t)MAX_CHAIN_LENGTH));
    const size_t first = delta->chains.count;
    VEC_EXTEND_TO(&delta->chains, first + count);
    if (count)
        decode_changes(delta, in, delta->chains.items + first, count, 0, 0, 0);
    return (struct address_chain){count, delta->chains.items + first};
}

static void decode_region(struct stack_delta *delta, struct thread_state *thread, struct cursor *in,
                          struct sample_event *sample, size_t index)
{
    struct stack_image *image = &thread->images[image_slot(sample, index)];
    const uint64_t start = thread->sp + cursor_zigzag(in);
    const uint64_t end = (image->words ? image->end : thread->sp) + cursor_zigzag(in);
    if (end < start || end - start > MAX_REGION_BYTES || (start | end) % 8 ||
        delta->image_bytes > 4 * DELTA_IMAGE_BUDGET) {
        cursor_fail(in);
        return;
    }
    struct stack_region *region = &sample->regions[index];
    *region = (struct stack_region){.start = start, .word_count = (end - start) / 8};
    delta->image_bytes += stack_image_cover(image, region);
    uint64_t *words = stack_image_at(image, start);
    decode_changes(delta, in, words, region->word_count, start, 8, thread->images[0].end);
    region->words = words;
}

void stack_delta_decode(struct stack_delta *delta, uint32_t tid, struct cursor *in,
                        struct sample_event *sample)
{
    struct thread_state *thread = thread_state(delta, tid);
    *sample = (struct sample_event){.flags = cursor_varint32(in)};
    if (sample->flags & SAMPLE_IN_SYSCALL)
        sample->syscall = cursor_varint32(in);
    thread->weight += cursor_zigzag(in);
    sample->weight = thread->weight;
    delta->chains.count = 0;
    VEC_RESERVE(&delta->chains, (size_t)2 * MAX_CHAIN_LENGTH); /* so the first chain stays put */
    sample->kernel_chain = decode_chain(delta, in);
    if (!(sample->flags & SAMPLE_HAS_REGISTERS))
        return;

    sample->user_chain = decode_chain(delta, in);
    thread->sp += cursor_zigzag(in);
    decode_changes(delta, in, thread->registers, delta->arch->register_count, thread->sp, 0,
                   thread->images[0].end);
    memcpy(sample->registers, thread->registers, sizeof sample->registers);
    sample->registers[delta->arch->sp] = thread->sp;
    sample->region_count = cursor_varint_up_to(in, MAX_STACK_REGIONS);
    for (size_t i = 0; i < sample->region_count && !in->failed; i++)
        decode_region(delta, thread, in, sample, i);
}

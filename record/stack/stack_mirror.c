#include "record/stack/stack_mirror.h"

#include "format/base/clock.h"
#include "format/event/codec/stack_image.h"

/* Forgetting everything now and then bounds the memory, whatever becomes of the threads. */
#define RESTART_INTERVAL (5 * SECOND)

struct mirror {
    struct stack_image image;
    uint64_t start, end; /* of the last stack */
};

static void forget_all(struct idmap *by_tid)
{
    IDMAP_FOR (entry, by_tid) {
        struct mirror *mirror = entry->pointer;
        stack_image_deinit(&mirror->image);
        free(mirror);
    }
    idmap_deinit(by_tid);
}

static struct mirror *mirror_of(struct idmap *by_tid, uint32_t tid)
{
    struct mirror *mirror = idmap_get_pointer(by_tid, tid);
    if (!mirror) {
        mirror = NEW(struct mirror);
        idmap_put_pointer(by_tid, tid, mirror);
    }
    return mirror;
}

void mirror_sender_deinit(struct mirror_sender *sender)
{
    forget_all(&sender->by_tid);
    VEC_FREE(&sender->payload);
    VEC_FREE(&sender->indexes);
}

enum {
    BLOCK = 8
};

/* Unlike a call to memcmp, this becomes a few vector instructions. */
static inline bool blocks_differ(const uint64_t *a, const uint64_t *b)
{
    typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
    const pair *left = (const pair *)a, *right = (const pair *)b;
    const pair bits =
        (left[0] ^ right[0]) | (left[1] ^ right[1]) | (left[2] ^ right[2]) | (left[3] ^ right[3]);
    return bits[0] | bits[1];
}

/* Appends the changed words from `first` on to the payload, and their indexes to `indexes`. */
static void find_changes(struct mirror_sender *sender, const struct stack_region *region,
                         size_t first, uint64_t *old)
{

    uint64_t *values = sender->payload.items + sender->payload.count;
    uint32_t *indexes = sender->indexes.items;
    const uint64_t *words = region->words;
    size_t count = 0;
    for (size_t block = first, end = region->word_count; block < end; block += BLOCK) {
        const size_t size = MIN((size_t)BLOCK, end - block);
        if (size == BLOCK && !blocks_differ(old + block, words + block))
            continue;
        /* Without branches, since which words differ is unpredictable. */
        for (size_t i = block; i < block + size; i++) {
            const uint64_t word = words[i];
            values[count] = word;
            indexes[count] = (uint32_t)i;
            count += (word != old[i]) & ((int)may_be_pointer(word) | may_be_pointer(old[i]));
            old[i] = word;
        }
    }
    sender->payload.count += count;
    sender->indexes.count = count;
}

struct stack_patch mirror_send(struct mirror_sender *sender, struct event *sample)
{
    struct stack_region *region = &sample->sample.regions[0];
    struct stack_patch patch = {
        .is_used = true, .word_count = region->word_count, .fresh_count = region->word_count};
    if (sample->time > sender->next_restart ||
        sender->bytes > (sender->budget ? sender->budget : MAX_MIRROR_BYTES)) {
        forget_all(&sender->by_tid);
        sender->bytes = 0;
        sender->next_restart = sample->time + RESTART_INTERVAL;
        patch.restart = true;
    }
    struct mirror *mirror = mirror_of(&sender->by_tid, sample->tid);
    if (mirror->end == stack_region_end(region))
        patch.fresh_count = excess(mirror->start, region->start) / 8;
    mirror->start = region->start;
    mirror->end = stack_region_end(region);
    sender->bytes += stack_image_cover(&mirror->image, region);
    uint64_t *old = stack_image_at(&mirror->image, region->start);

    /* The payload is the fresh words, the changed words, and the indexes of those. */
    VEC_RESERVE(&sender->payload, 2 * region->word_count + 1);
    VEC_RESERVE(&sender->indexes, region->word_count + 1);
    if (patch.fresh_count) {
        memcpy(old, region->words, 8 * patch.fresh_count);
        memcpy(sender->payload.items, old, 8 * patch.fresh_count);
    }
    sender->payload.count = patch.fresh_count;
    find_changes(sender, region, patch.fresh_count, old);
    patch.change_count = sender->indexes.count;
    memcpy(sender->payload.items + sender->payload.count, sender->indexes.items,
           4 * patch.change_count);
    region->words = sender->payload.items;
    region->word_count = sender->payload.count + (patch.change_count + 1) / 2;
    return patch;
}

void mirror_receiver_deinit(struct mirror_receiver *receiver)
{
    VEC_FOR (stream, &receiver->streams)
        forget_all(stream);
    VEC_FREE(&receiver->streams);
    idmap_deinit(&receiver->last_stream);
}

void mirror_receive(struct mirror_receiver *receiver, size_t stream,
                    const struct stack_patch *patch, struct event *sample)
{
    if (!patch->is_used) {
        if (sample->sample.flags & SAMPLE_HAS_REGISTERS)
            mirror_skip(receiver, sample->tid);
        return;
    }
    VEC_EXTEND_TO(&receiver->streams, stream + 1);
    struct idmap *by_tid = &receiver->streams.items[stream];
    if (patch->restart) {
        IDMAP_FOR (entry, by_tid)
            mirror_skip(receiver, (uint32_t)entry->key);
        forget_all(by_tid);
    }
    struct stack_region *region = &sample->sample.regions[0];
    const uint64_t *fresh = region->words, *values = fresh + patch->fresh_count;
    const uint32_t *indexes = (const uint32_t *)(values + patch->change_count);
    struct mirror *mirror = mirror_of(by_tid, sample->tid);
    region->word_count = patch->word_count;
    stack_image_cover(&mirror->image, region);
    uint64_t *words = stack_image_at(&mirror->image, region->start);
    memcpy(words, fresh, 8 * patch->fresh_count);
    for (size_t i = 0; i < patch->change_count; i++)
        words[indexes[i]] = values[i];
    region->words = words;

    if (idmap_get(&receiver->last_stream, sample->tid) == stream + 1)
        sample->sample.changes =
            (struct stack_changes){true, patch->fresh_count, patch->change_count, indexes};
    else
        idmap_put(&receiver->last_stream, sample->tid, stream + 1);
}

void mirror_skip(struct mirror_receiver *receiver, uint32_t tid)
{
    idmap_remove(&receiver->last_stream, tid);
}

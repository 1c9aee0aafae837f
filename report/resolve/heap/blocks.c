#include "report/resolve/heap/blocks.h"

#include "format/base/clock.h"
#include "format/profile/attributes.h"
#include "format/profile/heap.h"

#define NO_SAMPLE SIZE_MAX
#define MAX_WEIGHT (INT64_C(1) << 56)

/* One from an earlier profile gets a sample only when it ends, so that those that last can share.
 */
struct open_block {
    size_t sample;
    struct profile_sample place;
    uint32_t attributes;
    struct profile_block block;
};

struct process_blocks {
    struct idmap by_number;
};

static void destroy_process(struct process_blocks *process)
{
    IDMAP_FOR (entry, &process->by_number)
        free(entry->pointer);
    idmap_deinit(&process->by_number);
    free(process);
}

void open_blocks_deinit(struct open_blocks *blocks)
{
    IDMAP_FOR (entry, &blocks->by_pid)
        destroy_process(entry->pointer);
    idmap_deinit(&blocks->by_pid);
}

static int64_t *value_of(struct profile *profile, size_t sample, enum value_role role)
{
    return &profile->values
                .items[sample * profile->value_count + profile_value_with_role(profile, role)];
}

static size_t add_empty_sample(struct profile *profile, struct profile_sample sample,
                               uint32_t attributes)
{
    profile_add_attributed_sample(profile, sample, attributes, (const int64_t[MAX_VALUE_TYPES]){0});
    return profile->samples.count - 1;
}

/* Times are kept in whole microseconds, and every block lasts for one. */
static void add_to_sample(struct profile *profile, const struct open_block *open, bool is_live,
                          uint64_t time)
{
    VEC_EXTEND_TO(&profile->blocks, open->sample + 1);
    struct profile_block *sum = &profile->blocks.items[open->sample];
    const double share =
        (double)open->block.bytes / ((double)sum->bytes + (double)open->block.bytes);
    *sum = (struct profile_block){
        .end = MAX(time - time % MICROSECOND, open->place.time + MICROSECOND),
        .bytes = value_add(sum->bytes, open->block.bytes),
        .count = value_add(sum->count, open->block.count),
        .grain = sum->grain + (int64_t)(share * (double)(open->block.grain - sum->grain))};
    *value_of(profile, open->sample, VALUE_LIVE) = is_live ? sum->bytes : 0;
    *value_of(profile, open->sample, VALUE_LIVE_BLOCKS) = is_live ? sum->count : 0;
}

static void end_all(struct process_blocks *process, struct profile *profile, bool are_live,
                    uint64_t time)
{
    CLEANUP(idmap_deinit) struct idmap shared = {0};
    IDMAP_FOR (entry, &process->by_number) {
        struct open_block *open = entry->pointer;
        const uint32_t parts[] = {open->place.thread, open->place.stack, open->attributes};
        const uint64_t key = hash_bytes(parts, sizeof parts);
        if (open->sample == NO_SAMPLE && !idmap_get(&shared, key))
            idmap_put(&shared, key, add_empty_sample(profile, open->place, open->attributes) + 1);
        open->sample = open->sample == NO_SAMPLE ? idmap_get(&shared, key) - 1 : open->sample;
        add_to_sample(profile, open, are_live, time);
    }
}

void open_blocks_free(struct open_blocks *blocks, struct profile *profile, uint32_t pid,
                      uint32_t number, uint64_t time)
{
    struct process_blocks *process = idmap_get_pointer(&blocks->by_pid, pid);
    AUTO_FREE struct open_block *open =
        process ? idmap_get_pointer(&process->by_number, number) : NULL;
    if (!open)
        return;
    idmap_remove(&process->by_number, number);
    if (open->sample == NO_SAMPLE)
        open->sample = add_empty_sample(profile, open->place, open->attributes);
    add_to_sample(profile, open, false, time);
}

void open_blocks_allocate(struct open_blocks *blocks, struct profile *profile,
                          struct profile_sample sample, uint32_t attributes,
                          const struct event *event)
{
    const struct sampled_block *sampled = &event->sample.block;
    const int64_t bytes = (int64_t)MIN(event->sample.weight, (uint64_t)MAX_WEIGHT);
    blocks->spare_count += sampled->size ? (double)bytes / (double)sampled->size : 0;
    const int64_t count = (int64_t)blocks->spare_count;
    blocks->spare_count -= (double)count;
    open_blocks_free(blocks, profile, event->pid, sampled->number, sample.time);
    const size_t index = add_empty_sample(profile, sample, attributes);
    *value_of(profile, index, VALUE_ALLOCATED) = bytes;
    *value_of(profile, index, VALUE_ALLOCATIONS) = count;
    if (!sampled->number || !bytes)
        return;
    if (!idmap_get(&blocks->by_pid, event->pid))
        idmap_put_pointer(&blocks->by_pid, event->pid, NEW(struct process_blocks));
    struct process_blocks *process = idmap_get_pointer(&blocks->by_pid, event->pid);
    /* One that weighs its own size was sure to be sampled. */
    const int64_t grain = sampled->size == event->sample.weight ? 0 : bytes;
    const struct open_block open = {index, sample, attributes, {0, bytes, count, grain}};
    idmap_put_pointer(&process->by_number, sampled->number, xcopy(&open, sizeof open));
}

void open_blocks_end_program(struct open_blocks *blocks, struct profile *profile, uint32_t pid,
                             bool count_as_live, uint64_t time)
{
    struct process_blocks *process = idmap_get_pointer(&blocks->by_pid, pid);
    if (!process)
        return;
    end_all(process, profile, count_as_live, time);
    destroy_process(process);
    idmap_remove(&blocks->by_pid, pid);
}

/* What one sample usually stands for is its period, by which a difference is judged. */
static void settle_periods(struct profile *profile)
{
    double bytes = 0, count = 0, variance = 0;
    VEC_FOR (block, &profile->blocks) {
        bytes += (double)block->bytes;
        count += (double)block->count;
        variance += (double)block->bytes * (double)block->grain;
    }
    const double grain = variance / MAX(bytes, 1);
    for (size_t i = 0; i < profile->value_count; i++) {
        struct value_type *type = &profile->value_types[i];
        const bool is_count = type->role == VALUE_ALLOCATIONS || type->role == VALUE_LIVE_BLOCKS;
        if (profile_value_is_of_heap(profile, i))
            type->period = (int64_t)CLAMP(is_count ? grain * count / MAX(bytes, 1) : grain, 1,
                                          (double)MAX_WEIGHT);
    }
}

void open_blocks_finish(struct open_blocks *blocks, struct profile *profile, uint64_t time)
{
    IDMAP_FOR (entry, &blocks->by_pid)
        end_all(entry->pointer, profile, true, time);
    settle_periods(profile);
    profile_settle_peak(profile);
}

void open_blocks_move(struct open_blocks *blocks, struct stack_copier *copier)
{
    IDMAP_FOR (each, &blocks->by_pid) {
        const struct process_blocks *process = each->pointer;
        IDMAP_FOR (entry, &process->by_number) {
            struct open_block *open = entry->pointer;
            const struct sample_place *sample = &copier->from->samples.items[open->sample];
            open->place = (struct profile_sample){0, copy_thread(copier, sample->thread),
                                                  copy_stack(copier, 0, sample->stack)};
            open->attributes = copy_attribute_set(copier, open->attributes);
            open->sample = NO_SAMPLE;
        }
    }
}

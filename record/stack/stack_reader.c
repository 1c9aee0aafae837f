#include "record/stack/stack_reader.h"

#include <errno.h>

#include "format/base/clock.h"
#include "record/proc/memory.h"
#include "record/stack/stack_links.h"

#define MAX_OVERLAP_WORDS (8 * KIB / 8)

/* An alternate stack rarely lies inside the thread's own, so there the search is a short one. */
#define NEARBY_WORDS (2 * KIB / 8)
#define MIN_HOLE_SIZE (32 * KIB)
#define MAX_FIBER_BYTES MIB
#define ALL_WORDS (FOREIGN_STACK_BOUND / 8)

/* The mapping of an earlier segment may have merged with any amount of other memory above it. */
#define MAX_SEGMENT_BYTES (4 * MIB)

void stack_reader_deinit(struct stack_reader *reader)
{
    stack_bounds_deinit(&reader->bounds);
    for (size_t i = 0; i < MAX_STACK_REGIONS; i++)
        VEC_FREE(&reader->regions[i]);
}

/* If the region is an alternate signal stack, ends it at the frame that leads off it. */
static bool cut_at_signal_frame(struct stack_region *region, size_t search_words,
                                uint64_t *interrupted)
{
    const size_t count = MIN(region->word_count, search_words);
    const struct arch *arch = arch_native();
    struct signal_context frame;
    for (size_t i = 0; arch->find_signal_frame(region->words, count, region->start, &i, &frame);
         i++) {
        /* It must lie on the stack that it names, with the sample, and have come from another. */
        const uint64_t end = region->start + 8 * (i + frame.word_count),
                       sp = frame.registers[arch->sp];
        if (region->start - frame.stack_start >= frame.stack_size ||
            end - frame.stack_start > frame.stack_size ||
            sp - frame.stack_start < frame.stack_size || sp % 8)
            continue;
        memcpy(interrupted, frame.registers, sizeof frame.registers);
        region->word_count = i + frame.word_count;
        return true;
    }
    return false;
}

static uint32_t failure_flag(int code)
{
    return code == EPERM || code == EACCES || code == ENOSYS ? SAMPLE_CUT_DENIED : SAMPLE_CUT_MOVED;
}

static size_t overlap_of(size_t copied_words)
{
    return MIN(copied_words / 2, MAX_OVERLAP_WORDS);
}

/* Grows the region to `wanted` words. Returns whether the words that both sources hold agree. */
static bool extend(struct event *event, size_t index, size_t wanted, u64_vec *storage)
{
    struct stack_region *region = &event->sample.regions[index];
    const size_t copied = region->word_count;
    const size_t overlap = overlap_of(copied), first = copied - overlap;
    VEC_RESERVE(storage, wanted + 1);
    errno = 0;
    const size_t got = memory_read(event->tid, region->start + 8 * first, storage->items + first,
                                   8 * (wanted - first)) /
                       8;
    if (got < wanted - first)
        event->sample.flags |= failure_flag(errno);
    if (got < overlap)
        return false;
    const bool agrees =
        overlap && memcmp(storage->items + first, region->words + first, 8 * overlap) == 0;
    if (copied)
        memcpy(storage->items, region->words, 8 * copied);
    region->words = storage->items;
    region->word_count = first + got;
    return agrees;
}

/*
 * When a reader is behind, several samples of one thread wait in its ring, all older than its last
 * read of that thread's stack. Reading again for each would put it further behind, so that read
 * serves them all where it agrees with the kernel's copy.
 */
static bool extend_from_last_read(struct stack_reader *reader, struct event *event, size_t wanted)
{
    struct stack_region *region = &event->sample.regions[0];
    if (reader->last_read.tid != event->tid || reader->last_read.time < event->time ||
        reader->last_read.start > region->start ||
        reader->last_read.end != region->start + 8 * wanted)
        return false;
    uint64_t *words = reader->regions[0].items + (region->start - reader->last_read.start) / 8;
    const size_t overlap = overlap_of(region->word_count), first = region->word_count - overlap;
    if (!overlap || memcmp(words + first, region->words + first, 8 * overlap) != 0)
        return false;
    memcpy(words, region->words, 8 * first);
    region->words = words;
    region->word_count = wanted;
    return true;
}

static bool extend_first_region(struct stack_reader *reader, struct event *event, size_t wanted)
{
    if (extend_from_last_read(reader, event, wanted))
        return true;
    reader->last_read.time = clock_now();
    const bool agrees = extend(event, 0, wanted, &reader->regions[0]);
    reader->last_read.tid = agrees ? event->tid : 0;
    reader->last_read.start = event->sample.regions[0].start;
    reader->last_read.end = stack_region_end(&event->sample.regions[0]);
    return agrees;
}

static bool find_top(struct stack_reader *reader, struct event *event, const uint64_t *registers,
                     task_stack_finder *find_task, struct stack_top *top)
{
    const int code = stack_bounds_find(&reader->bounds, event, registers, find_task, top);
    event->sample.flags |= code ? failure_flag(code) : top->is_bound ? SAMPLE_CUT_BOUND : 0;
    event->sample.flags |= !code && top->is_off_task ? SAMPLE_OFF_TASK : 0;
    if (!code && top->task_record)
        reader->task_record = top->task_record;
    return code == 0;
}

static void add_region(struct stack_reader *reader, struct event *event, uint64_t start,
                       uint64_t end)
{
    const size_t index = event->sample.region_count++;
    event->sample.regions[index] = (struct stack_region){.start = start};
    extend(event, index, (end - start) / 8, &reader->regions[index]);
}

/* Where the frames begin on `other`, if the thread has come from there to the last region. */
static uint64_t link_to(const struct event *event, const uint64_t *registers,
                        struct stack_span other)
{
    const struct sample_event *sample = &event->sample;
    other.start = MAX(other.start, excess(other.end, MAX_REGION_BYTES));
    return lowest_link(event->tid, &sample->regions[sample->region_count - 1],
                       registers[arch_native()->fp], other);
}

/* Adds the stacks that the thread has switched from, as far as there is room. */
static void add_origins(struct stack_reader *reader, struct event *event, const uint64_t *registers,
                        const struct stack_top *top)
{
    struct sample_event *sample = &event->sample;
    if (!top->origin.end || top->origin.end % 8)
        return;
    uint64_t start = link_to(event, registers, top->way_back);
    if (top->is_foreign && sample->region_count == 1) {
        const struct stack_span segment = stack_bounds_earlier_segment(
            &reader->bounds, event->tid, &sample->regions[0], registers[arch_native()->fp]);
        const uint64_t link = link_to(event, registers, segment);
        if (link) {
            add_region(reader, event, link, MIN(segment.end, link + MAX_SEGMENT_BYTES));
            const uint64_t further = link_to(event, registers, top->origin);
            start = start && (start < further || !further) ? start : further;
        }
    }
    const uint64_t resume_sp = top->resume.sp;
    if (stack_span_holds(top->origin, resume_sp) && resume_sp % 8 == 0 &&
        top->origin.end - resume_sp <= MAX_REGION_BYTES) {
        sample->task = top->resume;
        start = start ? MIN(start, resume_sp) : resume_sp;
    }
    if (stack_span_holds(top->origin, start) && top->origin.end - start <= MAX_REGION_BYTES)
        add_region(reader, event, start, top->origin.end);
}

static void add_interrupted_stack(struct stack_reader *reader, struct event *event,
                                  const uint64_t *registers, task_stack_finder *find_task)
{
    struct sample_event *sample = &event->sample;
    sample->flags &= ~(uint32_t)(SAMPLE_CUT_BOUND | SAMPLE_FOREIGN_STACK);
    struct stack_top top;
    if (!find_top(reader, event, registers, find_task, &top))
        return;
    add_region(reader, event, registers[arch_native()->sp], top.address);
    add_origins(reader, event, registers, &top);
}

struct late_read stack_reader_complete(struct stack_reader *reader, struct event *event,
                                       struct stack_hints hints)
{
    const struct stack_span hole = hints.hole;
    struct sample_event *sample = &event->sample;
    struct stack_region *region = &sample->regions[0];
    struct stack_top top;
    reader->task_record = 0;
    if (!find_top(reader, event, sample->registers, hints.find_task, &top))
        return (struct late_read){0};
    /* An interpreter's fiber ends at its hole, whatever its mapping has merged with. */
    if (hole.end && top.is_foreign && top.address - region->start > MAX_FIBER_BYTES) {
        top.address = region->start + MAX_FIBER_BYTES; /* the hole may be another fiber's */
        sample->flags |= SAMPLE_CUT_BOUND;
    }
    const bool has_hole = hole.start > region->start && hole.start < top.address &&
                          (hole.end <= top.address || top.is_foreign) &&
                          hole.end > hole.start + MIN_HOLE_SIZE && (hole.start | hole.end) % 8 == 0;
    size_t wanted = ((has_hole ? hole.start : top.address) - region->start) / 8;
    /* The kernel leaves a random gap below a program's arguments, at which its copy may stop. */
    if (top.frames_end && !has_hole && stack_region_end(region) >= top.frames_end)
        wanted = MIN(wanted, region->word_count);
    const size_t search_words = top.is_threads_own ? NEARBY_WORDS : ALL_WORDS;
    region->word_count = MIN(region->word_count, wanted);

    uint64_t interrupted[MAX_REGISTERS] = {0};
    bool on_signal_stack = cut_at_signal_frame(region, search_words, interrupted);
    struct late_read read = {.extended_stack = true, .copied_words = region->word_count};
    sample->flags |= top.is_foreign ? SAMPLE_FOREIGN_STACK : 0;
    if (on_signal_stack) {
        wanted = region->word_count;
    } else if (region->word_count == wanted && !has_hole) {
        add_origins(reader, event, sample->registers, &top);
        if (sample->region_count == 1)
            return (struct late_read){0};
        read.overlap_agrees = extend_first_region(reader, event, wanted);
        return read;
    }
    read.overlap_agrees = extend_first_region(reader, event, wanted);
    if (!on_signal_stack)
        on_signal_stack = cut_at_signal_frame(region, search_words, interrupted);
    if (on_signal_stack)
        add_interrupted_stack(reader, event, interrupted, hints.find_task);
    else if (has_hole && !top.is_foreign)
        add_region(reader, event, hole.end, top.address);
    else if (!has_hole)
        add_origins(reader, event, sample->registers, &top);
    return read;
}

bool stack_is_as_copied(const struct event *event, const struct late_read *read)
{
    const struct stack_region *region = &event->sample.regions[0];
    uint64_t now[NEARBY_WORDS];
    const size_t copied = read->extended_stack ? read->copied_words : region->word_count;
    const size_t size = MIN(8 * MIN(copied, region->word_count), sizeof now);
    return !size || (memory_read(event->tid, region->start, now, size) == size &&
                     memcmp(now, region->words, size) == 0);
}

/* Frames of generated code were found in the stack itself, and go with it. */
static void cut_generated_frames(struct sample_event *sample)
{
    const uint64_t end = stack_region_end(&sample->regions[0]);
    while (sample->bridges.count && sample->bridges.items[sample->bridges.count - 1].start >= end)
        sample->bridges.count--;
    size_t kept = 0;
    for (size_t i = 0; i < sample->script_count; i++) {
        struct script_stack script = sample->scripts[i];
        for (; script.count && script_stack_is_generated(&script) && script.frames->anchor >= end;
             script.frames++, script.count--)
            sample->flags |= SAMPLE_SCRIPT_CUT;
        if (script.count)
            sample->scripts[kept++] = script;
    }
    sample->script_count = kept;
}

void late_read_discard(const struct late_read *read, struct sample_event *sample)
{
    sample->region_count = 1;
    sample->task = (struct resume_point){0};
    sample->regions[0].word_count = MIN(sample->regions[0].word_count, read->copied_words);
    sample->flags &= ~(uint32_t)SAMPLE_CUT_BOUND;
    sample->flags |= SAMPLE_CUT_MOVED;
    cut_generated_frames(sample);
}

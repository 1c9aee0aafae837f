#include "record/capture/capture.h"

#include "format/base/clock.h"

void capture_init(struct capture *capture, struct feed *feed, const struct sampler *sampler)
{
    *capture = (struct capture){
        .feed = feed,
        .sampler = sampler,
        .stream = feed->stream_count++,
        .runtimes = {.runtimes = feed->runtimes,
                     .sink = &feed->sink,
                     .reads_scripts = feed->reads_scripts,
                     .extras = feed->extras},
    };
}

void capture_deinit(struct capture *capture)
{
    stack_reader_deinit(&capture->stacks);
    runtime_reader_deinit(&capture->runtimes);
    VEC_FREE(&capture->blanked);
    mirror_sender_deinit(&capture->mirror);
}

void capture_begin_stack(struct sample_event *sample)
{
    const uint64_t sp = sample->registers[arch_native()->sp];
    sample->flags |= SAMPLE_HAS_REGISTERS;
    if (sp % 8 || sp > UINT64_MAX - 2 * MAX_REGION_BYTES || sample->flags & SAMPLE_32_BIT)
        return;
    sample->region_count = 1;
    sample->regions[0] = (struct stack_region){.start = sp};
}

struct late_read capture_complete(struct capture *capture, struct event *sample)
{
    if (!sample->sample.region_count)
        return (struct late_read){0};
    struct late_read read = stack_reader_complete(&capture->stacks, sample,
                                                  runtime_reader_hints(&capture->runtimes, sample));
    const bool read_leaf = leaf_frames_apply(runtimes_leaf_frames(capture->feed->runtimes), sample);
    if (sample->sample.flags & SAMPLE_CUT_DENIED)
        read.extended_stack = false;
    const struct runtime_findings found =
        runtime_reader_complete(&capture->runtimes, sample, capture->stacks.task_record);
    read.has_labels = found.labels;
    if (found.frames || found.labels || read.extended_stack || read_leaf)
        read.end_time = clock_now();
    return read;
}

/* No later walk needs the words within a bridge, and they change more than any others. */
static void blank_bridges(struct capture *capture, struct sample_event *sample)
{
    struct stack_region *stack = &sample->regions[0];
    VEC_RESERVE(&capture->blanked, stack->word_count + 1);
    stack->words = memcpy(capture->blanked.items, stack->words, 8 * stack->word_count);
    for (size_t i = 0; i < sample->bridges.count; i++) {
        const struct bridge *bridge = &sample->bridges.items[i];
        const uint64_t end = MIN(bridge->record, stack_region_end(stack));
        if (bridge->kind != BRIDGE_SEARCHED && stack->start <= bridge->start && bridge->start < end)
            memset(capture->blanked.items + (bridge->start - stack->start) / 8, 0,
                   end - bridge->start);
    }
}

void capture_push(struct capture *capture, struct event *sample, struct event_notes notes)
{
    notes.sampler = capture->sampler;
    notes.stream = capture->stream;
    if (sample->sample.bridges.count)
        blank_bridges(capture, &sample->sample);
    if (sample->sample.region_count == 1)
        notes.patch = mirror_send(&capture->mirror, sample);
    event_queue_push(&capture->feed->queue, sample, &notes);
}

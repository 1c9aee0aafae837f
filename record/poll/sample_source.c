#include "record/poll/sample_source.h"

void sample_source_deinit(struct sample_source *source)
{
    stack_reader_deinit(&source->stacks);
    script_reader_deinit(&source->scripts);
    mirror_sender_deinit(&source->mirror);
}

void sample_source_read_stack(struct sample_source *source, struct event *event)
{
    const uint64_t sp = event->sample.registers[arch_native()->sp];
    event->sample.flags |= SAMPLE_HAS_REGISTERS;
    if (sp % 8 || sp > UINT64_MAX - 2 * MAX_REGION_BYTES || event->sample.flags & SAMPLE_32_BIT)
        return;
    event->sample.region_count = 1;
    event->sample.regions[0] = (struct stack_region){.start = sp};
    stack_reader_complete(&source->stacks, event, script_reader_hole(&source->scripts, event));
    script_reader_complete(&source->scripts, event);
}

void sample_source_push(struct sample_source *source, struct event *event)
{
    if (!event_queue_admits_sample(source->queue))
        return;
    struct event_notes notes = {.stream = POLLER_STREAM};
    if (event->sample.region_count == 1)
        notes.patch = mirror_send(&source->mirror, event);
    event_queue_push(source->queue, event, &notes);
}

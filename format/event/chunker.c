#include "format/event/chunker.h"

#include "format/event/codec/start_codec.h"
#include "format/event/container.h"

/* Large enough that restarting the deltas costs little, small enough to lose. */
#define CHUNK_TARGET_BYTES MIB

void chunker_init(struct chunker *chunker, const struct arch *arch, struct chunk_sink *sink)
{
    *chunker = (struct chunker){.sink = sink, .codec.samples.stacks.arch = arch};
}

void chunker_deinit(struct chunker *chunker)
{
    event_codec_restart(&chunker->codec);
    buf_deinit(&chunker->pending.records);
}

static struct error *end_chunk(struct chunker *chunker, bool is_full)
{
    struct error *error = chunker->sink->take(chunker->sink, &chunker->pending, is_full);
    chunker->pending.records.size = chunker->pending.sample_count = 0;
    event_codec_restart(&chunker->codec);
    return error;
}

struct error *chunker_add(struct chunker *chunker, const struct event *event,
                          struct code_filter *filter)
{
    struct encoded_chunk *pending = &chunker->pending;
    event_encode(&chunker->codec, event, filter, &pending->records);
    if (event->kind == EVENT_SAMPLE)
        pending->sample_count++;
    else if (event->kind == EVENT_START && !sources_are_usual(event->start.sources))
        pending->features |= FEATURE_SOURCES;
    const bool is_full = pending->records.size >= CHUNK_TARGET_BYTES ||
                         sample_codec_is_full(&chunker->codec.samples);
    return is_full ? end_chunk(chunker, true) : NULL;
}

struct error *chunker_flush(struct chunker *chunker)
{
    return chunker->pending.records.size ? end_chunk(chunker, false) : NULL;
}

#include "record/runtime/python/python_mentions.h"

/* This many of a state's outer frames must be mentioned, as well as the state. */
#define MENTIONS_NEEDED 4

/* These two give an address on the stack that holds the value, or 0. */
static uint64_t highest_mention(const struct sample_event *sample, uint64_t value)
{
    for (size_t r = sample->region_count; r-- > 0;)
        for (size_t i = sample->regions[r].word_count; i-- > 0;)
            if (sample->regions[r].words[i] == value)
                return sample->regions[r].start + 8 * i;
    return 0;
}

static uint64_t lowest_mention(const struct sample_event *sample, uint64_t value)
{
    for (size_t r = 0; r < sample->region_count; r++)
        for (size_t i = 0; i < sample->regions[r].word_count; i++)
            if (sample->regions[r].words[i] == value)
                return sample->regions[r].start + 8 * i;
    return 0;
}

uint64_t python_position_by_mentions(struct script_walk *walk, const struct python_memory *memory,
                                     uint64_t state)
{
    const struct sample_event *sample = &walk->event->sample;
    const uint64_t of_state = highest_mention(sample, state);
    u64_vec *frames = &walk->marks;
    frames->count = 0;
    for (uint64_t frame = of_state ? python_word(memory, state, PY_THREAD_FRAME) : 0;
         frame && frames->count < MAX_SCRIPT_FRAMES;
         frame = python_word(memory, frame, PY_FRAME_PREVIOUS))
        VEC_PUSH(frames, frame);
    /* The innermost frame may be in a register only, or newer than the sample. */
    const size_t first = MAX(excess(frames->count, MENTIONS_NEEDED), (uint64_t)(frames->count > 1));
    uint64_t of_frame = 0;
    for (size_t i = first; i < frames->count; i++) {
        of_frame = highest_mention(sample, frames->items[i]);
        if (!of_frame)
            break;
    }
    return MIN(of_state, of_frame);
}

size_t python_frames_below(const struct script_walk *walk, const struct python_memory *memory,
                           uint64_t state, uint64_t frame)
{
    const struct sample_event *sample = &walk->event->sample;
    const uint64_t bound = lowest_mention(sample, frame);
    size_t count = 0;
    uint64_t own = python_word(memory, state, PY_THREAD_FRAME);
    for (size_t seen = 1; own && seen <= MAX_SCRIPT_FRAMES; seen++) {
        const uint64_t mention = highest_mention(sample, own);
        if (mention >= bound || (!mention && seen > 1))
            break;
        count = mention ? seen : count;
        own = python_word(memory, own, PY_FRAME_PREVIOUS);
    }
    return count;
}

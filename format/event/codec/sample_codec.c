#include "format/event/codec/sample_codec.h"

/* The numbers are part of the file format. */
enum extension_tag {
    EXTENSION_SOURCE = 1,
    EXTENSION_ATTRIBUTES = 2,
    EXTENSION_SCRIPT = 3,
    EXTENSION_TASK = 4,
    EXTENSION_LEAF_CFA = 5,
    EXTENSION_CPU = 6,
    EXTENSION_BRIDGES = 7,
    EXTENSION_BLOCK = 8,
};

void sample_codec_restart(struct sample_codec *codec)
{
    stack_delta_restart(&codec->stacks);
    script_delta_restart(&codec->first_scripts);
    script_delta_restart(&codec->further_scripts);
    attribute_codec_restart(&codec->attributes);
    idmap_deinit(&codec->cpus);
    buf_deinit(&codec->extension);
    VEC_FREE(&codec->bridges);
    strtab_deinit(&codec->notes);
}

bool sample_codec_is_full(const struct sample_codec *codec)
{
    return codec->stacks.image_bytes >= DELTA_IMAGE_BUDGET ||
           codec->first_scripts.frame_count + codec->further_scripts.frame_count >=
               SCRIPT_DELTA_BUDGET;
}

/* In the usual list of sources, waiting comes second. */
static uint32_t usual_source(uint32_t flags)
{
    return flags & SAMPLE_WAITS ? 1 : 0;
}

static void end_extension(struct sample_codec *codec, enum extension_tag tag, struct buf *out)
{
    buf_add_varint(out, tag);
    buf_add_sized(out, codec->extension.bytes, codec->extension.size);
    codec->extension.size = 0;
}

static void encode_frame_clues(struct sample_codec *codec, const struct sample_event *sample,
                               struct buf *out)
{
    if (sample->task.sp) {
        buf_add_varint(&codec->extension, sample->task.sp);
        buf_add_varint(&codec->extension, sample->task.pc);
        if (sample->task.link)
            buf_add_varint(&codec->extension, sample->task.link);
        end_extension(codec, EXTENSION_TASK, out);
    }
    if (sample->leaf_cfa) {
        buf_add_varint(&codec->extension, sample->leaf_cfa - sample->regions[0].start);
        end_extension(codec, EXTENSION_LEAF_CFA, out);
    }
}

/* From the end of the stack inwards, so that the outer ones read the same in every sample. */
static void encode_bridges(struct sample_codec *codec, const struct sample_event *sample,
                           struct buf *out)
{
    if (!sample->bridges.count)
        return;
    uint64_t above = stack_region_end(&sample->regions[0]);
    for (size_t i = sample->bridges.count; i-- > 0;) {
        const struct bridge *bridge = &sample->bridges.items[i];
        const uint64_t record = MIN(bridge->record, above), start = MIN(bridge->start, record);
        buf_add_varint(&codec->extension, (above - record) / 8 << 2 | bridge->kind);
        buf_add_varint(&codec->extension, (record - start) / 8);
        above = start;
    }
    end_extension(codec, EXTENSION_BRIDGES, out);
}

static void decode_bridges(struct sample_codec *codec, struct cursor *in,
                           struct sample_event *sample)
{
    const struct stack_region *region = &sample->regions[0];
    VEC_EXTEND_TO(&codec->bridges, MAX_BRIDGES);
    struct bridge *const end = codec->bridges.items + MAX_BRIDGES, *first = end;
    uint64_t words = sample->region_count ? region->word_count : 0;
    while (in->left && first > codec->bridges.items) {
        const uint64_t head = cursor_varint_up_to(in, words << 2 | 3);
        (--first)->kind = (enum bridge_kind)MIN(head & 3, (uint64_t)BRIDGE_GUESSED);
        words -= head >> 2;
        first->record = region->start + 8 * words;
        words -= cursor_varint_up_to(in, words);
        first->start = region->start + 8 * words;
    }
    sample->bridges = (struct bridge_list){(size_t)(end - first), first};
}

static void note_cpu(struct sample_codec *codec, uint32_t tid, uint32_t on_cpu)
{
    if (on_cpu)
        idmap_put(&codec->cpus, tid, on_cpu);
    else
        idmap_remove(&codec->cpus, tid);
}

/* A thread mostly stays where it is, so only a change is stored. */
static void encode_cpu(struct sample_codec *codec, uint32_t tid, const struct sample_event *sample,
                       struct buf *out)
{
    if (sample->flags & SAMPLE_WAITS || sample->on_cpu == idmap_get(&codec->cpus, tid))
        return;
    note_cpu(codec, tid, sample->on_cpu);
    buf_add_varint(&codec->extension, sample->on_cpu);
    end_extension(codec, EXTENSION_CPU, out);
}

void sample_encode(struct sample_codec *codec, uint32_t tid, const struct sample_event *sample,
                   struct code_filter *filter, struct buf *out)
{
    const struct script_stack *script = sample->scripts, *end = script + sample->script_count;
    const bool has_first =
        script < end && script->frames->function->language->number != LANGUAGE_BY_NAME;
    stack_delta_encode(&codec->stacks, tid, sample,
                       sample->flags | (has_first ? SAMPLE_HAS_SCRIPT : 0), filter, out);
    if (has_first)
        script_delta_encode(&codec->first_scripts, tid, 0, script++, out);

    if (sample->source != usual_source(sample->flags)) {
        buf_add_varint(&codec->extension, sample->source);
        end_extension(codec, EXTENSION_SOURCE, out);
    }
    if (sample->attributes) {
        attributes_encode(&codec->attributes, sample->attributes, &codec->extension);
        end_extension(codec, EXTENSION_ATTRIBUTES, out);
    }
    for (uint32_t place = 0; script < end; place++) {
        script_delta_encode(&codec->further_scripts, tid, place, script++, &codec->extension);
        end_extension(codec, EXTENSION_SCRIPT, out);
    }
    encode_frame_clues(codec, sample, out);
    encode_cpu(codec, tid, sample, out);
    encode_bridges(codec, sample, out);
    if (sample->block.size) {
        buf_add_varint(&codec->extension, sample->block.number);
        buf_add_varint(&codec->extension, sample->block.size);
        end_extension(codec, EXTENSION_BLOCK, out);
    }
}

static void decode_block(struct cursor *in, struct sampled_block *block)
{
    block->number = cursor_varint32(in);
    block->size = cursor_varint(in);
}

static void add_script(struct sample_codec *codec, struct sample_event *sample,
                       struct script_stack script)
{
    if (script.count && sample->script_count == MAX_SCRIPT_STACKS)
        strtab_intern(
            &codec->notes,
            "some samples have frames of more runtimes than this sprof shows: upgrade sprof");
    else if (script.count)
        sample->scripts[sample->script_count++] = script;
}

void sample_decode(struct sample_codec *codec, uint32_t tid, struct cursor *in,
                   struct sample_event *sample)
{
    stack_delta_decode(&codec->stacks, tid, in, sample);
    sample->source = usual_source(sample->flags);
    sample->block = (struct sampled_block){0};
    if (sample->flags & SAMPLE_HAS_SCRIPT)
        add_script(codec, sample,
                   script_delta_decode(&codec->first_scripts, tid, 0, in, &codec->notes));
    sample->flags &= ~(uint32_t)SAMPLE_HAS_SCRIPT;

    for (uint32_t place = 0; in->left;) {
        const uint64_t tag = cursor_varint(in);
        struct cursor body = cursor_sized(in);
        if (tag == EXTENSION_SOURCE)
            sample->source = cursor_varint32(&body);
        else if (tag == EXTENSION_ATTRIBUTES)
            sample->attributes = attributes_decode(&codec->attributes, &body, &codec->notes);
        else if (tag == EXTENSION_SCRIPT)
            add_script(
                codec, sample,
                script_delta_decode(&codec->further_scripts, tid, place++, &body, &codec->notes));
        else if (tag == EXTENSION_TASK) {
            sample->task.sp = cursor_varint(&body);
            sample->task.pc = cursor_varint(&body);
            sample->task.link = body.left ? cursor_varint(&body) : 0;
        } else if (tag == EXTENSION_LEAF_CFA)
            sample->leaf_cfa = sample->regions[0].start + cursor_varint(&body);
        else if (tag == EXTENSION_CPU)
            note_cpu(codec, tid, cursor_varint32(&body));
        else if (tag == EXTENSION_BRIDGES)
            decode_bridges(codec, &body, sample);
        else if (tag == EXTENSION_BLOCK)
            decode_block(&body, &sample->block);
        if (body.failed)
            cursor_fail(in);
    }
    if (!(sample->flags & SAMPLE_WAITS))
        sample->on_cpu = (uint32_t)idmap_get(&codec->cpus, tid);
    if (!sample->script_count)
        sample->flags &= ~(uint32_t)(SAMPLE_SCRIPT_CUT | SAMPLE_SCRIPT_LATE);
}

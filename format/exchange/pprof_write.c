#include "format/exchange/pprof.h"

#include "format/base/compress.h"
#include "format/base/path.h"
#include "format/base/protobuf.h"
#include "format/base/text.h"
#include "format/exchange/pprof_fields.h"
#include "format/profile/attributes.h"
#include "format/profile/frame_name.h"
#include "format/profile/heap.h"

struct encoder {
    const struct profile *profile;
    struct strtab strings; /* only those in use */
    struct buf out;
    struct gzip_writer *gzip; /* takes `out` as it fills, unless it is NULL */
    struct buf message, part;
};

static void add_text(struct encoder *encoder, struct buf *out, unsigned field, const char *text)
{
    protobuf_add_number(out, field, strtab_intern(&encoder->strings, text));
}

static void add_string(struct encoder *encoder, struct buf *out, unsigned field, uint32_t string)
{
    add_text(encoder, out, field, profile_text(encoder->profile, string));
}

static const char *name_of(const struct profile *profile, struct value_type type)
{
    const char *of_heap = heap_name_in_pprof(type.role);
    return of_heap ? of_heap : profile_text(profile, type.name);
}

static void add_value_type(struct encoder *encoder, unsigned field, struct value_type type)
{
    add_text(encoder, &encoder->message, VALUE_TYPE_NAME, name_of(encoder->profile, type));
    add_string(encoder, &encoder->message, VALUE_TYPE_UNIT, type.unit);
    protobuf_move(&encoder->out, field, &encoder->message);
}

static void add_label(struct encoder *encoder, const char *key, uint32_t string, uint32_t number)
{
    if (!string && !number)
        return;
    add_text(encoder, &encoder->part, LABEL_KEY, key);
    add_string(encoder, &encoder->part, LABEL_TEXT, string);
    protobuf_add_number(&encoder->part, LABEL_NUMBER, number);
    protobuf_move(&encoder->message, SAMPLE_LABEL, &encoder->part);
}

static void add_attribute(struct encoder *encoder, struct profile_attribute attribute)
{
    add_string(encoder, &encoder->part, LABEL_KEY, attribute.key);
    add_string(encoder, &encoder->part, attribute.type == ATTRIBUTE_TEXT ? LABEL_TEXT : LABEL_UNIT,
               attribute.text);
    protobuf_add_number(&encoder->part, LABEL_NUMBER, (uint64_t)attribute.number);
    protobuf_move(&encoder->message, SAMPLE_LABEL, &encoder->part);
}

static void add_sample(struct encoder *encoder, size_t index)
{
    const struct profile *profile = encoder->profile;
    const struct sample_place *sample = &profile->samples.items[index];
    for (uint32_t stack = sample->stack; stack; stack = profile->stacks.items[stack].parent)
        buf_add_varint(&encoder->part, profile->stacks.items[stack].location);
    protobuf_move(&encoder->message, SAMPLE_LOCATIONS, &encoder->part);
    for (size_t i = 0; i < profile->value_count; i++)
        buf_add_varint(&encoder->part, (uint64_t)profile_values(profile, index)[i]);
    protobuf_move(&encoder->message, SAMPLE_VALUES, &encoder->part);

    const struct profile_thread *thread = &profile->threads.items[sample->thread];
    const struct profile_process *process = &profile->processes.items[thread->process];
    add_label(encoder, "process", process->name, 0);
    add_label(encoder, "pid", 0, process->pid);
    add_label(encoder, "thread", thread->name, 0);
    add_label(encoder, "tid", 0, thread->tid);
    const uint32_t set = profile_attributes_of(profile, index);
    for (size_t i = 0; i < profile_attribute_count(profile, set); i++)
        add_attribute(encoder, profile_attribute_at(profile, set, i));
    protobuf_move(&encoder->out, PPROF_SAMPLE, &encoder->message);
}

/* The part of a module that locations refer to. */
struct extent {
    uint64_t rank; /* pprof takes the first mapping for the main program */
    uint32_t module;
    uint64_t first_offset, end_offset;
    bool has_lines;
};

static void add_mapping(struct encoder *encoder, const struct extent *extent)
{
    const struct profile_module *module = &encoder->profile->modules.items[extent->module];
    struct buf *message = &encoder->message;
    protobuf_add_number(message, MAPPING_ID, extent->module);
    protobuf_add_number(message, MAPPING_START, module->load_address + extent->first_offset);
    protobuf_add_number(message, MAPPING_LIMIT, module->load_address + extent->end_offset);
    protobuf_add_number(message, MAPPING_OFFSET, extent->first_offset);
    add_string(encoder, message, MAPPING_PATH, module->path);
    add_string(encoder, message, MAPPING_BUILD_ID, module->build_id);
    protobuf_add_number(message, MAPPING_HAS_FUNCTIONS, true);
    protobuf_add_number(message, MAPPING_HAS_FILES, extent->has_lines);
    protobuf_add_number(message, MAPPING_HAS_LINES, extent->has_lines);
    protobuf_add_number(message, MAPPING_HAS_INLINES, extent->has_lines);
    protobuf_move(&encoder->out, PPROF_MAPPING, message);
}

static void add_mappings(struct encoder *encoder)
{
    const uint64_t page_mask = 4095;
    const struct profile *profile = encoder->profile;
    AUTO_VEC VEC(struct extent) extents = {0};
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        const char *path = profile_text(profile, profile->modules.items[i].path);
        const bool program = path[0] == '/' && !strstr(path_base(path), ".so");
        VEC_PUSH(&extents,
                 {.rank = program ? 0 : UINT64_MAX, .module = i, .first_offset = UINT64_MAX});
    }
    VEC_FOR (location, &profile->locations) {
        struct extent *extent = &extents.items[location->module];
        extent->first_offset = MIN(extent->first_offset, location->file_offset & ~page_mask);
        extent->end_offset = MAX(extent->end_offset, (location->file_offset | page_mask) + 1);
        extent->has_lines |= profile_frames(profile, location)->line != 0;
        if (extent->rank != UINT64_MAX)
            extent->rank = (extent->rank ? extent->rank : UINT64_MAX) - 1; /* the busiest first */
    }
    VEC_SORT_BY(&extents, rank);
    VEC_FOR (extent, &extents)
        if (extent->module && extent->first_offset != UINT64_MAX)
            add_mapping(encoder, extent);
}

static void add_location(struct encoder *encoder, uint32_t id)
{
    const struct profile *profile = encoder->profile;
    const struct profile_location *location = &profile->locations.items[id];
    protobuf_add_number(&encoder->message, LOCATION_ID, id);
    protobuf_add_number(&encoder->message, LOCATION_MAPPING, location->module);
    protobuf_add_number(&encoder->message, LOCATION_ADDRESS,
                        profile->modules.items[location->module].load_address +
                            location->file_offset);
    for (size_t i = location->frame_count; i-- > 0;) {
        const struct profile_frame *frame = &profile_frames(profile, location)[i];
        protobuf_add_number(&encoder->part, LINE_FUNCTION, frame->function);
        protobuf_add_number(&encoder->part, LINE_NUMBER, frame->line);
        protobuf_move(&encoder->message, LOCATION_LINE, &encoder->part);
    }
    protobuf_move(&encoder->out, PPROF_LOCATION, &encoder->message);
}

static void add_function(struct encoder *encoder, uint32_t id)
{
    const struct profile *profile = encoder->profile;
    const struct profile_function *function = &profile->functions.items[id];
    protobuf_add_number(&encoder->message, FUNCTION_ID, id);
    add_function_name(&encoder->part, profile, function);
    add_text(encoder, &encoder->message, FUNCTION_NAME, buf_text(&encoder->part));
    encoder->part.size = 0;
    add_string(encoder, &encoder->message, FUNCTION_SYSTEM_NAME, function->system_name);
    add_string(encoder, &encoder->message, FUNCTION_FILE, function->file);
    protobuf_add_number(&encoder->message, FUNCTION_START_LINE, function->start_line);
    protobuf_move(&encoder->out, PPROF_FUNCTION, &encoder->message);
}

static void add_summary(struct encoder *encoder, const text_vec *comments)
{
    const struct profile *profile = encoder->profile;
    struct buf *out = &encoder->out;
    protobuf_add_number(out, PPROF_TIME, profile->origin.unix_time);
    protobuf_add_number(out, PPROF_DURATION, profile->quality.figures[QUALITY_WALL_TIME]);
    add_value_type(encoder, PPROF_PERIOD_TYPE, profile->period_type);
    protobuf_add_number(out, PPROF_PERIOD, (uint64_t)profile->period);
    VEC_FOR (comment, comments)
        add_text(encoder, out, PPROF_COMMENT, *comment);
    add_text(encoder, out, PPROF_DEFAULT_TYPE,
             name_of(profile, profile->value_types[profile->default_value]));
}

static void spill(struct encoder *encoder)
{
    if (!encoder->gzip || encoder->out.size < MIB)
        return;
    gzip_writer_add(encoder->gzip, &encoder->out);
    encoder->out.size = 0;
}

static void encode(const struct profile *profile, const text_vec *comments,
                   struct gzip_writer *gzip, struct buf *out)
{
    struct encoder encoder = {.profile = profile, .out = *out, .gzip = gzip};
    for (size_t i = 0; i < profile->value_count; i++)
        add_value_type(&encoder, PPROF_SAMPLE_TYPE, profile->value_types[i]);
    for (size_t i = 0; i < profile->samples.count; i++) {
        add_sample(&encoder, i);
        spill(&encoder);
    }
    add_mappings(&encoder);
    for (uint32_t id = 1; id < profile->locations.count; id++)
        add_location(&encoder, id);
    for (uint32_t id = 1; id < profile->functions.count; id++)
        add_function(&encoder, id);
    add_summary(&encoder, comments);
    for (uint32_t id = 0; id < strtab_count(&encoder.strings); id++) {
        /* pprof prints names as they are, so they must not hold control characters either. */
        text_add_printable(&encoder.part, strtab_text(&encoder.strings, id));
        protobuf_move(&encoder.out, PPROF_STRING, &encoder.part);
    }

    *out = encoder.out;
    strtab_deinit(&encoder.strings);
    buf_deinit(&encoder.message);
    buf_deinit(&encoder.part);
}

void pprof_encode_raw(const struct profile *profile, const text_vec *comments, struct buf *out)
{
    encode(profile, comments, NULL, out);
}

void pprof_write(const struct profile *profile, const text_vec *comments, struct output *out)
{
    AUTO_BUF struct buf rest = {0};
    struct gzip_writer *gzip = gzip_writer_create(3, out);
    encode(profile, comments, gzip, &rest);
    gzip_writer_add(gzip, &rest);
    gzip_writer_finish(gzip);
}

#include <inttypes.h>

#include "format/base/protobuf.h"
#include "format/event/event.h"
#include "format/event/language.h"
#include "format/exchange/pprof.h"
#include "format/exchange/pprof_fields.h"
#include "format/profile/attributes.h"
#include "format/profile/frame_name.h"
#include "format/profile/processes.h"
#include "format/profile/values.h"

/* The numbers in a message, by field. No message that is read so has a higher field. */
struct numbers {
    uint64_t of[MAPPING_HAS_INLINES + 1];
};

struct decoder {
    struct profile *profile;
    u32_vec strings; /* the profile's, by the file's index */
    VEC(struct numbers) mappings, functions;
    struct idmap mapping_numbers, function_numbers, locations; /* by the file's IDs */
    u64_vec ids, values;
    profile_attribute_vec attributes;
    const char *problem; /* the first */
};

static void decoder_deinit(struct decoder *decoder)
{
    VEC_FREE(&decoder->strings);
    VEC_FREE(&decoder->mappings);
    VEC_FREE(&decoder->functions);
    idmap_deinit(&decoder->mapping_numbers);
    idmap_deinit(&decoder->function_numbers);
    idmap_deinit(&decoder->locations);
    VEC_FREE(&decoder->ids);
    VEC_FREE(&decoder->values);
    VEC_FREE(&decoder->attributes);
}

static void require(struct decoder *decoder, bool condition, const char *problem)
{
    if (!condition && !decoder->problem)
        decoder->problem = problem;
}

static bool next_field(struct decoder *decoder, struct cursor *message,
                       struct protobuf_field *field)
{
    const bool found = protobuf_next(message, field);
    require(decoder, !message->failed, "it is cut short or garbled");
    return found && !decoder->problem;
}

static struct numbers numbers_in(struct decoder *decoder, struct cursor message)
{
    struct numbers numbers = {0};
    for (struct protobuf_field field; next_field(decoder, &message, &field);)
        if (field.number < ARRAY_SIZE(numbers.of))
            numbers.of[field.number] = field.value;
    return numbers;
}

static uint32_t string_at(struct decoder *decoder, uint64_t index)
{
    require(decoder, index < decoder->strings.count, "it refers to a string that it lacks");
    return index < decoder->strings.count ? decoder->strings.items[index] : 0;
}

static const char *text_at(struct decoder *decoder, uint64_t index)
{
    return profile_text(decoder->profile, string_at(decoder, index));
}

static struct value_type read_value_type(struct decoder *decoder, struct cursor message)
{
    const struct numbers numbers = numbers_in(decoder, message);
    return (struct value_type){.name = string_at(decoder, numbers.of[VALUE_TYPE_NAME]),
                               .unit = string_at(decoder, numbers.of[VALUE_TYPE_UNIT])};
}

/* Fields come in any order, so what others refer to is gathered in a pass of its own. */
static void gather(struct decoder *decoder, const struct protobuf_field *field)
{
    if (field->number == PPROF_STRING) {
        AUTO_FREE char *text =
            xstrndup(field->bytes.left ? (const char *)field->bytes.at : "", field->bytes.left);
        VEC_PUSH(&decoder->strings, profile_string(decoder->profile, text));
    } else if (field->number == PPROF_MAPPING) {
        VEC_PUSH(&decoder->mappings, numbers_in(decoder, field->bytes));
        idmap_put(&decoder->mapping_numbers, VEC_LAST(&decoder->mappings).of[MAPPING_ID],
                  decoder->mappings.count);
    } else if (field->number == PPROF_FUNCTION) {
        VEC_PUSH(&decoder->functions, numbers_in(decoder, field->bytes));
        idmap_put(&decoder->function_numbers, VEC_LAST(&decoder->functions).of[FUNCTION_ID],
                  decoder->functions.count);
    }
}

static struct profile_frame read_line(struct decoder *decoder, struct cursor message,
                                      uint32_t module)
{
    struct profile *profile = decoder->profile;
    const struct numbers line = numbers_in(decoder, message);
    const size_t number = idmap_get(&decoder->function_numbers, line.of[LINE_FUNCTION]);
    require(decoder, number, "a location refers to a function that it lacks");
    if (!number)
        return (struct profile_frame){0};
    const uint64_t *listed = decoder->functions.items[number - 1].of;
    const char *name = text_at(decoder, listed[FUNCTION_NAME]);
    const char *system_name = text_at(decoder, listed[FUNCTION_SYSTEM_NAME]);
    struct profile_function function = function_from_name(profile, *name ? name : system_name);
    function.system_name = profile_string(profile, system_name);
    function.start_line = (uint32_t)listed[FUNCTION_START_LINE];
    function.module = module;
    function.file = string_at(decoder, listed[FUNCTION_FILE]);
    /* sprof's script frames are shown with their file, which their system name is without. */
    if (language_by_module(module_name(profile, module))) {
        function.kind = FUNCTION_SCRIPT;
        function.name = function.system_name;
    } else if (function.kind == FUNCTION_SCRIPT) {
        function.kind = FUNCTION_NATIVE;
    }
    return (struct profile_frame){profile_function(profile, &function),
                                  (uint32_t)line.of[LINE_NUMBER]};
}

static struct profile_frame nameless_frame(struct profile *profile, uint32_t module,
                                           uint64_t offset)
{
    AUTO_FREE char *name =
        xasprintf("%s%s0x%" PRIx64, module_name(profile, module), module ? "+" : "", offset);
    const struct profile_function function = {
        .name = profile_string(profile, name), .module = module, .kind = FUNCTION_UNNAMED};
    return (struct profile_frame){.function = profile_function(profile, &function)};
}

static void read_location(struct decoder *decoder, struct cursor message)
{
    struct profile *profile = decoder->profile;
    const struct numbers numbers = numbers_in(decoder, message);
    const size_t mapping_number =
        idmap_get(&decoder->mapping_numbers, numbers.of[LOCATION_MAPPING]);
    uint32_t module = 0;
    uint64_t offset = numbers.of[LOCATION_ADDRESS];
    if (mapping_number) {
        const uint64_t *mapping = decoder->mappings.items[mapping_number - 1].of;
        module = profile_module(profile, text_at(decoder, mapping[MAPPING_PATH]),
                                text_at(decoder, mapping[MAPPING_BUILD_ID]));
        profile->modules.items[module].load_address =
            mapping[MAPPING_START] - mapping[MAPPING_OFFSET];
        offset -= profile->modules.items[module].load_address;
    }
    AUTO_VEC VEC(struct profile_frame) inner_first = {0};
    AUTO_VEC VEC(struct profile_frame) frames = {0};
    for (struct protobuf_field field; next_field(decoder, &message, &field);)
        if (field.number == LOCATION_LINE)
            VEC_PUSH(&inner_first, read_line(decoder, field.bytes, module));
    while (inner_first.count)
        VEC_PUSH(&frames, inner_first.items[--inner_first.count]);
    if (!frames.count)
        VEC_PUSH(&frames, nameless_frame(profile, module, offset));
    require(decoder, !idmap_get(&decoder->locations, numbers.of[LOCATION_ID]),
            "two locations have one ID");
    idmap_put(&decoder->locations, numbers.of[LOCATION_ID],
              profile_location(profile, module, offset, frames.items, frames.count));
}

static void read_description(struct decoder *decoder, const struct protobuf_field *field)
{
    struct profile *profile = decoder->profile;
    if (field->number == PPROF_LOCATION) {
        read_location(decoder, field->bytes);
    } else if (field->number == PPROF_SAMPLE_TYPE) {
        require(decoder, profile->value_count < MAX_VALUE_TYPES,
                "it has more than 32 sample types");
        if (!decoder->problem)
            profile->value_types[profile->value_count++] = read_value_type(decoder, field->bytes);
        profile->default_value = profile->value_count - 1;
    } else if (field->number == PPROF_PERIOD_TYPE) {
        profile->period_type = read_value_type(decoder, field->bytes);
    } else if (field->number == PPROF_PERIOD) {
        profile->period = field->value <= INT64_MAX ? (int64_t)field->value : 0;
    } else if (field->number == PPROF_TIME) {
        require(decoder, !profile->origin.unix_time,
                "it is several profiles in one file; name them one by one to merge them");
        profile->origin.unix_time = field->value;
    } else if (field->number == PPROF_DURATION) {
        profile->quality.figures[QUALITY_WALL_TIME] = field->value;
    }
}

/* A repeated number comes packed, or one to a field. */
static void add_numbers(struct decoder *decoder, const struct protobuf_field *field,
                        u64_vec *numbers)
{
    struct cursor packed = field->bytes;
    if (!field->is_sized)
        VEC_PUSH(numbers, field->value);
    while (packed.left)
        VEC_PUSH(numbers, cursor_varint(&packed));
    require(decoder, !packed.failed, "it is cut short or garbled");
}

struct thread_key {
    struct profile_process process;
    uint32_t tid, name;
};

static struct profile_attribute attribute_from(struct decoder *decoder, const struct numbers *label)
{
    const bool is_text = label->of[LABEL_TEXT] != 0;
    return (struct profile_attribute){
        .type = is_text ? ATTRIBUTE_TEXT : ATTRIBUTE_NUMBER,
        .key = string_at(decoder, label->of[LABEL_KEY]),
        .text = string_at(decoder, label->of[is_text ? LABEL_TEXT : LABEL_UNIT]),
        .number = is_text ? 0 : (int64_t)label->of[LABEL_NUMBER],
    };
}

static void read_label(struct decoder *decoder, struct cursor message, struct thread_key *thread)
{
    const struct numbers label = numbers_in(decoder, message);
    const char *key = text_at(decoder, label.of[LABEL_KEY]);
    if (strcmp(key, "pid") == 0)
        thread->process.pid = (uint32_t)label.of[LABEL_NUMBER];
    else if (strcmp(key, "tid") == 0)
        thread->tid = (uint32_t)label.of[LABEL_NUMBER];
    else if (strcmp(key, "process") == 0)
        thread->process.name = string_at(decoder, label.of[LABEL_TEXT]);
    else if (strcmp(key, "thread") == 0)
        thread->name = string_at(decoder, label.of[LABEL_TEXT]);
    else
        VEC_PUSH(&decoder->attributes, attribute_from(decoder, &label));
}

static void read_sample(struct decoder *decoder, struct cursor message)
{
    struct profile *profile = decoder->profile;
    struct thread_key thread = {0};
    decoder->ids.count = decoder->values.count = decoder->attributes.count = 0;
    for (struct protobuf_field field; next_field(decoder, &message, &field);) {
        if (field.number == SAMPLE_LOCATIONS || field.number == SAMPLE_VALUES)
            add_numbers(decoder, &field,
                        field.number == SAMPLE_VALUES ? &decoder->values : &decoder->ids);
        else if (field.number == SAMPLE_LABEL)
            read_label(decoder, field.bytes, &thread);
    }
    require(decoder, decoder->values.count == profile->value_count,
            "a sample does not have one value for each sample type");
    uint32_t stack = 0;
    while (decoder->ids.count && !decoder->problem) {
        const uintptr_t location =
            idmap_get(&decoder->locations, decoder->ids.items[--decoder->ids.count]);
        require(decoder, location, "a sample refers to a location that it lacks");
        stack = profile_stack(profile, stack, (uint32_t)location);
    }
    if (decoder->problem)
        return;
    int64_t values[MAX_VALUE_TYPES] = {0};
    for (size_t i = 0; i < profile->value_count; i++)
        values[i] = MAX((int64_t)decoder->values.items[i], -INT64_MAX);
    stack = stack ? stack : profile_stack(profile, 0, profile_marker(profile, UNKNOWN_FRAME));
    const uint32_t process = profile_process(profile, thread.process);
    const struct profile_sample sample = {
        .thread = profile_thread(profile, process, thread.tid, thread.name), .stack = stack};
    profile_add_attributed_sample(profile, sample,
                                  profile_attribute_set(profile, &decoder->attributes), values);
}

static void read_rest(struct decoder *decoder, const struct protobuf_field *field)
{
    struct profile *profile = decoder->profile;
    if (field->number == PPROF_SAMPLE) {
        read_sample(decoder, field->bytes);
    } else if (field->number == PPROF_DEFAULT_TYPE) {
        profile_find_value(profile, text_at(decoder, field->value), &profile->default_value);
    } else if (field->number == PPROF_COMMENT) {
        decoder->ids.count = 0;
        add_numbers(decoder, field, &decoder->ids);
        VEC_FOR (index, &decoder->ids)
            profile_add_note(profile, text_at(decoder, *index));
    }
}

/* What the type's values must be multiplied by, once this has made its unit nanoseconds. */
static int64_t convert_time_unit(struct profile *profile, struct value_type *type)
{
    static const char *const units[] = {"microseconds", "milliseconds", "seconds"};
    int64_t factor = 1;
    for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
        factor *= 1000;
        if (strcmp(profile_text(profile, type->unit), units[i]) == 0) {
            type->unit = profile_string(profile, "nanoseconds");
            return factor;
        }
    }
    return 1;
}

static void convert_times(struct profile *profile)
{
    profile->period =
        value_multiply(profile->period, convert_time_unit(profile, &profile->period_type));
    for (size_t value = 0; value < profile->value_count; value++) {
        const int64_t factor = convert_time_unit(profile, &profile->value_types[value]);
        if (factor == 1)
            continue;
        for (size_t i = value; i < profile->values.count; i += profile->value_count)
            profile->values.items[i] = value_multiply(profile->values.items[i], factor);
        if (profile->period <= 0) { /* folded counts stay in the file's unit */
            profile->period_type = profile->value_types[value];
            profile->period = factor;
        }
    }
}

static void note_negatives(struct profile *profile)
{
    VEC_FOR (value, &profile->values) {
        if (*value < 0) {
            profile_add_note(profile, "some values are negative; tables count them, but trees and "
                                      "flame graphs leave them out");
            return;
        }
    }
}

bool pprof_may_begin(struct cursor start)
{
    /* Text has no bytes as low as the lengths and small numbers that soon come in a profile. */
    bool has_low_byte = false;
    for (size_t i = 0; i < MIN(start.left, (size_t)64); i++)
        has_low_byte |= start.at[i] < '\t';
    const uint8_t tag = cursor_u8(&start), number = tag >> 3;
    const bool is_number = number >= 7 && number != PPROF_PERIOD_TYPE;
    return has_low_byte && number >= PPROF_SAMPLE_TYPE && number <= PPROF_DEFAULT_TYPE &&
           (tag & 7) == (is_number ? PROTOBUF_VARINT : PROTOBUF_SIZED);
}

struct error *pprof_decode(struct cursor bytes, struct profile *profile)
{
    static void (*const passes[])(struct decoder *, const struct protobuf_field *) = {
        gather, read_description, read_rest};
    CLEANUP(decoder_deinit) struct decoder decoder = {.profile = profile};
    for (size_t pass = 0; pass < ARRAY_SIZE(passes); pass++) {
        struct cursor rest = bytes;
        for (struct protobuf_field field; next_field(&decoder, &rest, &field);)
            passes[pass](&decoder, &field);
        require(&decoder, pass == 0 || profile->value_count, "it has no sample types");
    }
    if (decoder.problem)
        return error_new("not a valid pprof profile: %s", decoder.problem);
    convert_times(profile);
    note_negatives(profile);
    profile_assume_usual_values(profile);
    profile->origin.sampler = profile_string(profile, "pprof");
    profile->origin.flags = RECORDED_ELSEWHERE | RECORDED_WITHOUT_TIMES;
    return NULL;
}

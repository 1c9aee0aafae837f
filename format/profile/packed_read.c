#include "format/profile/packed.h"

#include "format/base/clock.h"
#include "format/event/event.h"
#include "format/profile/attributes.h"
#include "format/profile/heap.h"
#include "format/profile/packed_records.h"
#include "format/profile/values.h"

struct unpacker {
    struct profile *profile;
    struct chunk chunk;
    u32_vec strings, attribute_sets; /* the profile's numbers, by the file's */
    bool is_unknown_value[MAX_VALUE_TYPES];
    uint64_t frequencies[MAX_VALUE_TYPES];
    size_t declarations_read;
    bool has_summary;
    uint64_t samples_expected, samples_read;
};

static void unpacker_deinit(struct unpacker *unpacker)
{
    buf_deinit(&unpacker->chunk.records);
    VEC_FREE(&unpacker->strings);
    VEC_FREE(&unpacker->attribute_sets);
}

/* An index into a table of `count` entries. */
static uint32_t read_index(struct cursor *in, size_t count)
{
    return (uint32_t)cursor_varint_up_to(in, count - 1);
}

/* The same, where the placeholder will not do. */
static uint32_t read_real_index(struct cursor *in, size_t count)
{
    const uint32_t index = read_index(in, count);
    if (!index)
        cursor_fail(in);
    return index;
}

static uint32_t read_string(const struct unpacker *unpacker, struct cursor *in)
{
    return unpacker->strings.items[read_index(in, unpacker->strings.count)];
}

static void read_module(struct unpacker *unpacker, struct cursor *in)
{
    struct profile_module module = {.path = read_string(unpacker, in)};
    module.build_id = read_string(unpacker, in);
    module.advice = read_string(unpacker, in);
    module.load_address = cursor_varint(in);
    module.unnamed_samples = cursor_varint(in);
    module.truncated_samples = cursor_varint(in);
    module.file_size = cursor_varint(in);
    module.file_mtime = cursor_varint(in);
    VEC_PUSH(&unpacker->profile->modules, module);
}

static void read_module_digests(struct profile *profile, struct cursor *in)
{
    struct profile_module *module = &profile->modules.items[read_index(in, profile->modules.count)];
    module->archive_offset = cursor_varint(in);
    module->digests = digests_decode(in);
}

static void read_function(struct unpacker *unpacker, struct cursor *in)
{
    struct profile_function function = {.name = read_string(unpacker, in)};
    function.system_name = read_string(unpacker, in);
    function.file = read_string(unpacker, in);
    function.start_line = cursor_varint32(in);
    function.module = read_index(in, unpacker->profile->modules.count);
    const uint64_t both = cursor_varint(in), kind = both & 0xff, role = both >> 8;
    function.role = role < ROLE_COUNT ? (enum function_role)role : ROLE_NONE;
    function.kind = kind < FUNCTION_KIND_COUNT ? (enum function_kind)kind : FUNCTION_NATIVE;
    VEC_PUSH(&unpacker->profile->functions, function);
}

static void read_declaration(struct unpacker *unpacker, struct cursor *in)
{
    const uint64_t linkage = cursor_varint(in);
    struct declaration declared = {.linkage = linkage < LINKAGE_COUNT ? (enum linkage)linkage
                                                                      : LINKAGE_UNKNOWN};
    declared.file = read_string(unpacker, in);
    declared.line = cursor_varint32(in);
    declared.column = cursor_varint32(in);
    declared.variant = read_string(unpacker, in);
    if (++unpacker->declarations_read < unpacker->profile->functions.count)
        unpacker->profile->functions.items[unpacker->declarations_read].declaration = declared;
    else
        cursor_fail(in);
}

static void read_location(struct profile *profile, struct cursor *in)
{
    const uint32_t module = read_index(in, profile->modules.count);
    const uint32_t location = profile_add_location(profile, module, cursor_varint(in));
    AUTO_VEC VEC(struct profile_frame) frames = {0};
    for (uint32_t count = read_real_index(in, in->left + 1); count > 0 && !in->failed; count--) {
        const uint32_t function = read_real_index(in, profile->functions.count);
        VEC_PUSH(&frames, {function, cursor_varint32(in)});
    }
    profile_set_frames(profile, location, frames.items, frames.count);
}

static void read_attribute_set(struct unpacker *unpacker, struct cursor *in)
{
    struct profile *profile = unpacker->profile;
    AUTO_VEC profile_attribute_vec items = {0};
    for (size_t count = cursor_varint_up_to(in, in->left); count > 0 && !in->failed; count--) {
        struct profile_attribute item = {.key = read_string(unpacker, in)};
        const uint64_t type = cursor_varint(in);
        struct cursor value = cursor_sized(in);
        if (type >= ATTRIBUTE_TYPE_COUNT) {
            AUTO_FREE char *note = unknown_attribute_note(profile_text(profile, item.key));
            profile_add_note(profile, note);
            continue;
        }
        item.type = (enum attribute_type)type;
        item.text = read_string(unpacker, &value);
        item.number = item.type == ATTRIBUTE_NUMBER ? (int64_t)cursor_zigzag(&value) : 0;
        if (value.failed)
            cursor_fail(in);
        VEC_PUSH(&items, item);
    }
    VEC_PUSH(&unpacker->attribute_sets, profile_attribute_set(profile, &items));
}

static void read_process_details(struct unpacker *unpacker, struct cursor *in)
{
    struct profile *profile = unpacker->profile;
    struct profile_process *process =
        &profile->processes.items[read_real_index(in, profile->processes.count)];
    struct cursor details = cursor_sized(in);
    process->parent_pid = cursor_varint32(&details);
    process->command_line = read_string(unpacker, &details);
    process->cgroup = read_string(unpacker, &details);
    process->has_ended = cursor_varint(&details) & 1;
    process->birth = cursor_zigzag(&details);
    process->start = process->birth + cursor_zigzag(&details);
    process->end = process->start + cursor_zigzag(&details);
    if (details.failed)
        cursor_fail(in);
}

static void read_event_details(struct unpacker *unpacker, struct cursor *in)
{
    const uint32_t value = read_index(in, MAX_VALUE_TYPES);
    struct cursor details = cursor_sized(in);
    unpacker->frequencies[value] = cursor_varint(&details);
    for (size_t i = 0; i < PER_EVENT_FIGURE_COUNT; i++)
        unpacker->profile->quality.events[value][i] = cursor_varint(&details);
    if (details.failed)
        cursor_fail(in);
}

static void read_entry(struct unpacker *unpacker, enum packed_record table, struct cursor *in)
{
    struct profile *profile = unpacker->profile;
    if (table == PACKED_STRINGS) {
        VEC_PUSH(&unpacker->strings, profile_string(profile, cursor_string(in)));
    } else if (table == PACKED_MODULES) {
        read_module(unpacker, in);
    } else if (table == PACKED_MODULE_DIGESTS) {
        read_module_digests(profile, in);
    } else if (table == PACKED_FUNCTIONS) {
        read_function(unpacker, in);
    } else if (table == PACKED_DECLARATIONS) {
        read_declaration(unpacker, in);
    } else if (table == PACKED_LOCATIONS) {
        read_location(profile, in);
    } else if (table == PACKED_STACKS) {
        const uint32_t parent =
            (uint32_t)profile->stacks.count - read_real_index(in, profile->stacks.count + 1);
        VEC_PUSH(&profile->stacks, {parent, read_real_index(in, profile->locations.count)});
    } else if (table == PACKED_PROCESSES) {
        const uint32_t pid = cursor_varint32(in);
        profile_add_process(profile, pid, read_string(unpacker, in));
    } else if (table == PACKED_PROCESS_DETAILS) {
        read_process_details(unpacker, in);
    } else if (table == PACKED_EVENT_DETAILS) {
        read_event_details(unpacker, in);
    } else if (table == PACKED_ATTRIBUTE_SETS) {
        read_attribute_set(unpacker, in);
    } else {
        const uint32_t process = read_index(in, profile->processes.count),
                       tid = cursor_varint32(in);
        profile_add_thread(profile, process, tid, read_string(unpacker, in));
    }
}

static struct value_type read_value_type(const struct unpacker *unpacker, struct cursor *in)
{
    const uint32_t name = read_string(unpacker, in);
    return (struct value_type){.name = name, .unit = read_string(unpacker, in)};
}

static void read_value_roles(struct unpacker *unpacker, struct cursor *in)
{
    for (size_t i = 0; i < unpacker->profile->value_count; i++) {
        struct value_type *type = &unpacker->profile->value_types[i];
        const uint64_t role = cursor_varint(in), kind = cursor_varint(in);
        type->role = role < VALUE_ROLE_COUNT ? (enum value_role)role : VALUE_OTHER;
        type->is_level = kind == PACKED_LEVEL;
        type->period = (int64_t)cursor_varint_up_to(in, INT64_MAX);
        type->frequency = unpacker->frequencies[i];
        unpacker->is_unknown_value[i] = kind >= PACKED_VALUE_KIND_COUNT;
    }
}

/* A value that merges in an unknown way could only be added up wrongly. */
static struct error *drop_unknown_values(const struct unpacker *unpacker)
{
    struct profile *profile = unpacker->profile;
    for (size_t i = profile->value_count; i-- > 0;) {
        if (!unpacker->is_unknown_value[i])
            continue;
        if (profile->value_count == 1)
            return error_new("written by a newer sprof, with only values that this one does not "
                             "know: upgrade sprof");
        AUTO_FREE char *note = xasprintf("the value '%.60s' is of a kind that this sprof does not "
                                         "know, and was left out: upgrade sprof",
                                         profile_text(profile, profile->value_types[i].name));
        profile_add_note(profile, note);
        profile_drop_value(profile, i);
    }
    return NULL;
}

static void read_summary(struct unpacker *unpacker, struct cursor *in)
{
    struct profile *profile = unpacker->profile;
    struct profile_origin *origin = &profile->origin;
    uint32_t *const strings[] = {&origin->command, &origin->sampler,        &origin->event_name,
                                 &origin->cpu,     &origin->kernel_release, &origin->sprof_version};
    for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
        *strings[i] = read_string(unpacker, in);
    origin->flags = cursor_varint32(in) & ~(uint32_t)(RECORDED_WALL | RECORDED_TIME_WEIGHTS);
    origin->frequency = cursor_varint(in);
    origin->unix_time = cursor_varint(in);
    profile->value_count = read_real_index(in, MAX_VALUE_TYPES + 1);
    for (size_t i = 0; i < profile->value_count; i++)
        profile->value_types[i] = read_value_type(unpacker, in);
    profile->default_value = read_index(in, profile->value_count);
    profile->period_type = read_value_type(unpacker, in);
    profile->period = (int64_t)cursor_varint_up_to(in, INT64_MAX);
    for (size_t i = 0, count = cursor_varint_up_to(in, in->left); i < count; i++) {
        const uint64_t figure = cursor_varint(in);
        if (i < QUALITY_FIGURE_COUNT)
            profile->quality.figures[i] = figure;
    }
    for (size_t count = cursor_varint_up_to(in, in->left); count > 0; count--)
        profile_add_note(profile, profile_text(profile, read_string(unpacker, in)));
    unpacker->samples_expected = cursor_varint(in);
    if (in->left)
        read_value_roles(unpacker, in);
    else
        profile_assume_usual_values(profile);
    profile_settle_timing(profile);
    unpacker->has_summary = true;
}

static void read_cpu(struct profile *profile, struct cursor *column, struct idmap *last,
                     uint32_t thread)
{
    const uint16_t on_cpu = (uint16_t)(excess(idmap_get(last, thread), 1) + cursor_zigzag(column));
    idmap_put(last, thread, (uintptr_t)on_cpu + 1);
    profile_set_cpu(profile, on_cpu);
}

static void read_block(struct profile *profile, struct cursor *column, uint64_t time)
{
    struct profile_block block = {.bytes = (int64_t)cursor_varint_up_to(column, INT64_MAX)};
    if (!block.bytes)
        return;
    block.count = (int64_t)cursor_varint_up_to(column, INT64_MAX);
    block.grain = (int64_t)cursor_varint_up_to(column, INT64_MAX);
    block.end = time + cursor_varint(column) * MICROSECOND;
    profile_set_block(profile, block);
}

static void read_samples(struct unpacker *unpacker, struct cursor *in)
{
    struct profile *profile = unpacker->profile;
    const uint64_t count = cursor_varint(in);
    struct cursor times = cursor_sized(in), threads = cursor_sized(in), stacks = cursor_sized(in);
    struct cursor forms = cursor_sized(in), literals = cursor_sized(in);
    struct cursor attributes = in->left ? cursor_sized(in) : (struct cursor){0};
    struct cursor cpus = in->left && profile->timed ? cursor_sized(in) : (struct cursor){0};
    struct cursor blocks =
        in->left && profile_has_heap(profile) ? cursor_sized(in) : (struct cursor){0};
    CLEANUP(idmap_deinit) struct idmap last_cpus = {0}; /* by thread, one more than each */
    uint64_t time = 0;
    int64_t before[MAX_VALUE_TYPES] = {0}, values[MAX_VALUE_TYPES];
    for (uint64_t i = 0; i < count; i++) {
        time += cursor_zigzag(&times);
        const struct profile_sample sample = {time * MICROSECOND,
                                              read_index(&threads, profile->threads.count),
                                              read_real_index(&stacks, profile->stacks.count)};
        const uint32_t set =
            attributes.left ? read_index(&attributes, unpacker->attribute_sets.count) : 0;
        uint64_t form = cursor_varint(&forms);
        int64_t left = 0;
        for (size_t column = 0; column < profile->value_count; column++, form >>= 2) {
            const int64_t known[] = {
                [VALUE_IS_ZERO] = 0, [VALUE_AS_BEFORE] = before[column], [VALUE_AS_LEFT] = left};
            values[column] =
                (form & 3) == VALUE_FOLLOWS ? (int64_t)cursor_varint(&literals) : known[form & 3];
            if (values[column])
                before[column] = left = values[column];
        }
        if (times.failed || threads.failed || stacks.failed || forms.failed || literals.failed ||
            attributes.failed) {
            cursor_fail(in);
            return;
        }
        profile_add_attributed_sample(profile, sample, unpacker->attribute_sets.items[set], values);
        if (cpus.left)
            read_cpu(profile, &cpus, &last_cpus, sample.thread);
        if (blocks.left)
            read_block(profile, &blocks, sample.time);
        unpacker->samples_read++;
    }
}

static bool read_records(struct unpacker *unpacker)
{
    for (struct cursor records =
             cursor_over(unpacker->chunk.records.bytes, unpacker->chunk.records.size);
         records.left;) {
        const enum packed_record kind = cursor_u8(&records);
        struct cursor body = cursor_sized(&records);
        if (kind == PACKED_SAMPLES && unpacker->has_summary)
            read_samples(unpacker, &body);
        else if (kind == PACKED_SUMMARY && !unpacker->has_summary)
            read_summary(unpacker, &body);
        while (packed_is_table(kind) && body.left)
            read_entry(unpacker, kind, &body);
        if (body.failed)
            return false;
    }
    return true;
}

struct error *packed_read(struct input *input, enum unpacking unpacking, struct profile *profile)
{
    CLEANUP(unpacker_deinit) struct unpacker unpacker = {.profile = profile};
    VEC_PUSH(&unpacker.strings, 0);
    VEC_PUSH(&unpacker.attribute_sets, 0);
    uint64_t damaged = 0, skipped;
    while (container_read_chunk(input, &unpacker.chunk, &skipped)) {
        if ((skipped && !unpacker.has_summary) || !read_records(&unpacker))
            return error_new("the file is damaged in its tables of names and stacks, so its "
                             "samples cannot be read");
        damaged += skipped;
    }
    if (input->read_error)
        return error_os(input->read_error, "cannot read the file");
    if (!unpacker.has_summary)
        return error_new("the file is cut short before its first sample");
    uint64_t *figures = profile->quality.figures;
    const uint64_t missing = excess(unpacker.samples_expected, unpacker.samples_read);
    if (unpacking == PACKED_WHOLE_ONLY && (missing || damaged))
        return error_new("the file is damaged");
    figures[QUALITY_DAMAGED_BYTES] += damaged;
    figures[QUALITY_CUT_BYTES] += skipped;
    figures[QUALITY_DAMAGED_SAMPLES] += missing;
    figures[QUALITY_UNFINISHED] += missing && !damaged;
    return drop_unknown_values(&unpacker);
}

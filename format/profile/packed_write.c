#include "format/profile/packed.h"

#include "format/base/clock.h"
#include "format/event/event.h"
#include "format/profile/attributes.h"
#include "format/profile/events.h"
#include "format/profile/heap.h"
#include "format/profile/packed_records.h"

#define BATCH_BYTES MIB
#define BATCH_SAMPLES 65536
#define MAX_USUAL_VALUES 16 /* release 0.1.0 would take more for damage */

_Static_assert(2 * MAX_VALUE_TYPES <= 64, "a sample's form has two bits for each value");

struct packer {
    const struct profile *profile;
    enum packing packing;
    struct output *out;
    struct chunk chunk;
    struct buf batch;
};

static void end_chunk(struct packer *packer)
{
    container_add_chunk(&packer->out->buf, &packer->chunk, (int)packer->packing);
    output_spill(packer->out);
    packer->chunk.records.size = 0;
}

static void end_batch(struct packer *packer, enum packed_record kind)
{
    buf_add_byte(&packer->chunk.records, (uint8_t)kind);
    buf_add_sized(&packer->chunk.records, packer->batch.bytes, packer->batch.size);
    packer->batch.size = 0;
    if (packer->chunk.records.size >= BATCH_BYTES || !packed_is_table(kind))
        end_chunk(packer);
}

static void add_numbers(struct buf *out, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buf_add_varint(out, numbers[i]);
}
#define ADD_NUMBERS(out, ...)                                                                      \
    add_numbers(out, (const uint64_t[]){__VA_ARGS__}, ARRAY_SIZE(((const uint64_t[]){__VA_ARGS__})))

static void add_attribute_set(const struct profile *profile, uint32_t set, struct buf *out)
{
    AUTO_BUF struct buf value = {0};
    ADD_NUMBERS(out, profile_attribute_count(profile, set));
    for (size_t i = 0; i < profile_attribute_count(profile, set); i++) {
        const struct profile_attribute item = profile_attribute_at(profile, set, i);
        value.size = 0;
        ADD_NUMBERS(&value, item.text);
        if (item.type == ATTRIBUTE_NUMBER)
            buf_add_zigzag(&value, (uint64_t)item.number);
        ADD_NUMBERS(out, item.key, item.type);
        buf_add_sized(out, value.bytes, value.size);
    }
}

/* Each time is a difference from the one before, which keeps it short. */
static void add_process_details(const struct profile *profile, uint32_t id, struct buf *out)
{
    const struct profile_process *process = &profile->processes.items[id];
    const uint64_t times[] = {process->birth, process->start, process->end};
    AUTO_BUF struct buf details = {0};
    ADD_NUMBERS(&details, process->parent_pid, process->command_line, process->cgroup,
                process->has_ended);
    uint64_t before = 0;
    for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
        buf_add_zigzag(&details, times[i] - before);
        before = times[i];
    }
    ADD_NUMBERS(out, id);
    buf_add_sized(out, details.bytes, details.size);
}

static void add_event_details(const struct profile *profile, uint32_t value, struct buf *out)
{
    AUTO_BUF struct buf details = {0};
    ADD_NUMBERS(&details, profile->value_types[value].frequency);
    add_numbers(&details, profile->quality.events[value], PER_EVENT_FIGURE_COUNT);
    ADD_NUMBERS(out, value);
    buf_add_sized(out, details.bytes, details.size);
}

static void add_entry(const struct profile *profile, enum packed_record table, uint32_t i,
                      struct buf *out)
{
    if (table == PACKED_STRINGS) {
        buf_add_string(out, profile_text(profile, i));
    } else if (table == PACKED_MODULES) {
        const struct profile_module *module = &profile->modules.items[i];
        ADD_NUMBERS(out, module->path, module->build_id, module->advice, module->load_address,
                    module->unnamed_samples, module->truncated_samples, module->file_size,
                    module->file_mtime);
    } else if (table == PACKED_MODULE_DIGESTS) {
        ADD_NUMBERS(out, i, profile->modules.items[i].archive_offset);
        digests_encode(&profile->modules.items[i].digests, out);
    } else if (table == PACKED_FUNCTIONS) {
        const struct profile_function *function = &profile->functions.items[i];
        ADD_NUMBERS(out, function->name, function->system_name, function->file,
                    function->start_line, function->module, function->role << 8 | function->kind);
    } else if (table == PACKED_DECLARATIONS) {
        const struct declaration *declared = &profile->functions.items[i].declaration;
        ADD_NUMBERS(out, declared->linkage, declared->file, declared->line, declared->column,
                    declared->variant);
    } else if (table == PACKED_LOCATIONS) {
        const struct profile_location *location = &profile->locations.items[i];
        ADD_NUMBERS(out, location->module, location->file_offset, location->frame_count);
        for (uint32_t j = 0; j < location->frame_count; j++)
            ADD_NUMBERS(out, profile_frames(profile, location)[j].function,
                        profile_frames(profile, location)[j].line);
    } else if (table == PACKED_STACKS) {
        ADD_NUMBERS(out, i - profile->stacks.items[i].parent, profile->stacks.items[i].location);
    } else if (table == PACKED_PROCESSES) {
        ADD_NUMBERS(out, profile->processes.items[i].pid, profile->processes.items[i].name);
    } else if (table == PACKED_PROCESS_DETAILS) {
        if (profile->processes.items[i].end)
            add_process_details(profile, i, out);
    } else if (table == PACKED_EVENT_DETAILS) {
        if (profile_value_is_event(profile, i) || profile_value_is_of_heap(profile, i))
            add_event_details(profile, i, out);
    } else if (table == PACKED_ATTRIBUTE_SETS) {
        add_attribute_set(profile, i, out);
    } else {
        ADD_NUMBERS(out, profile->threads.items[i].process, profile->threads.items[i].tid,
                    profile->threads.items[i].name);
    }
}

static void write_table(struct packer *packer, enum packed_record table, size_t count)
{
    for (uint32_t i = 1; i < count; i++) {
        add_entry(packer->profile, table, i, &packer->batch);
        if (packer->batch.size >= BATCH_BYTES || i + 1 == count)
            end_batch(packer, table);
    }
}

static bool has_digests(const struct profile *profile)
{
    VEC_FOR (module, &profile->modules)
        if (digests_are_known(&module->digests))
            return true;
    return false;
}

/* Whether their names tell all about them, and waiting is where release 0.1.0 looks for it. */
static bool values_are_usual(const struct profile *profile)
{
    if (profile->value_count > MAX_USUAL_VALUES)
        return false;
    for (size_t i = 0; i < profile->value_count; i++) {
        const struct value_type *type = &profile->value_types[i],
                                usual = profile_usual_value_type(profile, i);
        if (type->role != usual.role || type->is_level != usual.is_level || type->period)
            return false;
    }
    return !profile_has_waits(profile) || (profile_value_with_role(profile, VALUE_WAIT) == 2 &&
                                           profile_value_with_role(profile, VALUE_WALL) == 3);
}

/* That release learns of the values' roles from two flags. */
static uint32_t flags_of(const struct profile *profile)
{
    return profile->origin.flags | (profile_has_waits(profile) ? RECORDED_WALL : 0) |
           (profile_times_cpu(profile) ? RECORDED_TIME_WEIGHTS : 0);
}

static void write_summary(struct packer *packer)
{
    const struct profile *profile = packer->profile;
    const struct profile_origin *origin = &profile->origin;
    struct buf *out = &packer->batch;
    ADD_NUMBERS(out, origin->command, origin->sampler, origin->event_name, origin->cpu,
                origin->kernel_release, origin->sprof_version, flags_of(profile), origin->frequency,
                origin->unix_time);
    ADD_NUMBERS(out, profile->value_count);
    for (size_t i = 0; i < profile->value_count; i++)
        ADD_NUMBERS(out, profile->value_types[i].name, profile->value_types[i].unit);
    ADD_NUMBERS(out, profile->default_value, profile->period_type.name, profile->period_type.unit,
                (uint64_t)profile->period);
    ADD_NUMBERS(out, QUALITY_FIGURE_COUNT);
    add_numbers(out, profile->quality.figures, QUALITY_FIGURE_COUNT);
    ADD_NUMBERS(out, profile->notes.count);
    VEC_FOR (note, &profile->notes)
        ADD_NUMBERS(out, *note);
    ADD_NUMBERS(out, profile->samples.count);
    if (!values_are_usual(profile)) {
        for (size_t i = 0; i < profile->value_count; i++) {
            const struct value_type *type = &profile->value_types[i];
            ADD_NUMBERS(out, type->role, type->is_level ? PACKED_LEVEL : PACKED_SUM,
                        (uint64_t)type->period);
        }
    }
    end_batch(packer, PACKED_SUMMARY);
}

/* A thread mostly stays where it is, so each is a difference from the thread's last. */
static void add_cpus(const struct profile *profile, size_t first, size_t count, struct buf *out)
{
    CLEANUP(idmap_deinit) struct idmap last = {0}; /* one more than each */
    AUTO_BUF struct buf column = {0};
    for (size_t i = first; i < first + count; i++) {
        const uint32_t thread = profile->samples.items[i].thread,
                       on_cpu = profile_cpu_of(profile, i);
        buf_add_zigzag(&column, on_cpu - excess(idmap_get(&last, thread), 1));
        idmap_put(&last, thread, (uintptr_t)on_cpu + 1);
    }
    buf_add_sized(out, column.bytes, column.size);
}

static void add_blocks(const struct profile *profile, size_t first, size_t count, struct buf *out)
{
    AUTO_BUF struct buf column = {0};
    for (size_t i = first; i < first + count; i++) {
        const struct profile_block block = profile_block_of(profile, i);
        buf_add_varint(&column, (uint64_t)block.bytes);
        if (block.bytes)
            ADD_NUMBERS(&column, (uint64_t)block.count, (uint64_t)block.grain,
                        excess(block.end, profile_time_of(profile, i)) / MICROSECOND);
    }
    buf_add_sized(out, column.bytes, column.size);
}

/* Each field has a column of its own, which compresses far better than rows do. */
static void write_samples(struct packer *packer, size_t first, size_t count)
{
    const struct profile *profile = packer->profile;
    struct buf times = {0}, threads = {0}, stacks = {0}, forms = {0}, values = {0},
               attributes = {0};
    uint64_t time = 0;
    int64_t before[MAX_VALUE_TYPES] = {0};
    for (size_t i = first; i < first + count; i++) {
        const struct profile_sample sample = profile_sample_at(profile, i);
        buf_add_zigzag(&times, sample.time / MICROSECOND - time);
        time = sample.time / MICROSECOND;
        buf_add_varint(&threads, sample.thread);
        buf_add_varint(&stacks, sample.stack);
        if (profile->sample_attributes.count)
            buf_add_varint(&attributes, profile_attributes_of(profile, i));
        uint64_t form = 0;
        int64_t left = 0;
        for (size_t column = 0; column < profile->value_count; column++) {
            const int64_t value = profile_values(profile, i)[column];
            const uint64_t how = !value                    ? VALUE_IS_ZERO
                                 : value == left           ? VALUE_AS_LEFT
                                 : value == before[column] ? VALUE_AS_BEFORE
                                                           : VALUE_FOLLOWS;
            form |= how << 2 * column;
            if (how == VALUE_FOLLOWS)
                buf_add_varint(&values, (uint64_t)value);
            if (value)
                before[column] = left = value;
        }
        buf_add_varint(&forms, form);
    }
    packer->chunk.samples_before = first;
    buf_add_varint(&packer->batch, count);
    struct buf *const columns[] = {&times, &threads, &stacks, &forms, &values, &attributes};
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
        if (columns[i] != &attributes || attributes.size || profile->sample_cpus.count ||
            profile->blocks.count)
            buf_add_sized(&packer->batch, columns[i]->bytes, columns[i]->size);
        buf_deinit(columns[i]);
    }
    if (profile->sample_cpus.count || profile->blocks.count)
        add_cpus(profile, first, count, &packer->batch);
    if (profile->blocks.count)
        add_blocks(profile, first, count, &packer->batch);
    end_batch(packer, PACKED_SAMPLES);
}

/* sprof 0.1.0 would list any code as the default CPU's, so it must see whose the file is. */
static uint16_t machine_of(const struct profile *profile)
{
    const char *cpu = profile_text(profile, profile->origin.cpu);
    const struct arch *arch = *cpu ? arch_by_name(cpu) : arch_default();
    return arch ? arch->elf_machine : 0;
}

void packed_write(const struct profile *profile, enum packing packing, struct output *out)
{
    struct packer packer = {.profile = profile, .packing = packing, .out = out};
    container_add_header(&out->buf, CONTENT_PACKED, machine_of(profile),
                         values_are_usual(profile) ? 0 : FEATURE_VALUE_ROLES);
    write_table(&packer, PACKED_STRINGS, strtab_count(&profile->strings));
    write_table(&packer, PACKED_MODULES, profile->modules.count);
    if (has_digests(profile))
        write_table(&packer, PACKED_MODULE_DIGESTS, profile->modules.count);
    write_table(&packer, PACKED_FUNCTIONS, profile->functions.count);
    write_table(&packer, PACKED_DECLARATIONS, profile->functions.count);
    write_table(&packer, PACKED_LOCATIONS, profile->locations.count);
    write_table(&packer, PACKED_STACKS, profile->stacks.count);
    write_table(&packer, PACKED_PROCESSES, profile->processes.count);
    write_table(&packer, PACKED_PROCESS_DETAILS, profile->processes.count);
    write_table(&packer, PACKED_THREADS, profile->threads.count);
    write_table(&packer, PACKED_ATTRIBUTE_SETS, profile->attribute_sets.count);
    if (profile_value_with_role(profile, VALUE_EVENT) != NO_VALUE || profile_has_heap(profile))
        write_table(&packer, PACKED_EVENT_DETAILS, profile->value_count);
    write_summary(&packer);
    for (size_t first = 0; first < profile->samples.count; first += BATCH_SAMPLES)
        write_samples(&packer, first, MIN(profile->samples.count - first, (size_t)BATCH_SAMPLES));
    buf_deinit(&packer.chunk.records);
    buf_deinit(&packer.batch);
}

#include "format/profile/profile.h"

#include "format/base/buf.h"
#include "format/event/event.h"

void profile_init(struct profile *profile, bool timed)
{
    *profile = (struct profile){.timed = timed};
    VEC_EXTEND_TO(&profile->modules, 1);
    VEC_EXTEND_TO(&profile->functions, 1);
    VEC_EXTEND_TO(&profile->frames, 1);
    VEC_EXTEND_TO(&profile->locations, 1);
    VEC_EXTEND_TO(&profile->stacks, 1);
    VEC_EXTEND_TO(&profile->processes, 1);
    VEC_EXTEND_TO(&profile->threads, 1);
    VEC_EXTEND_TO(&profile->attribute_sets, 1);
    VEC_EXTEND_TO(&profile->keyed_modules, 1);
    VEC_EXTEND_TO(&profile->keyed_functions, 1);
    VEC_EXTEND_TO(&profile->keyed_locations, 1);
}

void profile_init_like(struct profile *profile, const struct profile *model)
{
    profile_init(profile, model->timed);
    profile->merges_threads = model->merges_threads;
    profile->times_waits = model->times_waits;
}

void profile_drop_stack_index(struct profile *profile)
{
    VEC_FREE(&profile->first_children);
    VEC_FREE(&profile->first_samples);
    idmap_deinit(&profile->stack_ids);
    idmap_deinit(&profile->sample_ids);
    idmap_deinit(&profile->context_ids);
    idmap_deinit(&profile->attributed_sample_ids);
}

void profile_drop_sums_of_ended(struct profile *profile, const struct idmap *live)
{
    struct idmap kept = {0};
    IDMAP_FOR (entry, &profile->sample_ids)
        if (idmap_get(live, profile->samples.items[entry->number - 1].thread))
            idmap_put(&kept, entry->key, entry->number);
    idmap_deinit(&profile->sample_ids);
    profile->sample_ids = kept;
}

void profile_deinit(struct profile *profile)
{
    strtab_deinit(&profile->strings);
    VEC_FREE(&profile->modules);
    VEC_FREE(&profile->functions);
    VEC_FREE(&profile->frames);
    VEC_FREE(&profile->locations);
    VEC_FREE(&profile->stacks);
    VEC_FREE(&profile->processes);
    VEC_FREE(&profile->threads);
    VEC_FREE(&profile->attributes);
    VEC_FREE(&profile->attribute_sets);
    VEC_FREE(&profile->samples);
    VEC_FREE(&profile->sample_attributes);
    VEC_FREE(&profile->sample_times);
    VEC_FREE(&profile->sample_cpus);
    VEC_FREE(&profile->blocks);
    idmap_deinit(&profile->level_times);
    VEC_FREE(&profile->values);
    VEC_FREE(&profile->notes);
    strtab_deinit(&profile->module_keys);
    strtab_deinit(&profile->function_keys);
    strtab_deinit(&profile->location_keys);
    VEC_FREE(&profile->keyed_modules);
    VEC_FREE(&profile->keyed_functions);
    VEC_FREE(&profile->keyed_locations);
    profile_drop_stack_index(profile);
    idmap_deinit(&profile->process_ids);
    VEC_FREE(&profile->earlier_processes);
    strtab_deinit(&profile->thread_keys);
    strtab_deinit(&profile->attribute_set_keys);
    VEC_FREE(&profile->keyed_threads);
}

static uint32_t last_index(size_t count)
{
    if (count > UINT32_MAX)
        out_of_memory();
    return (uint32_t)(count - 1);
}

struct profile *profile_create(bool timed)
{
    struct profile *profile = NEW(struct profile);
    profile_init(profile, timed);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (profile)
        profile_deinit(profile);
    free(profile);
}

uint32_t profile_module(struct profile *profile, const char *path, const char *build_id)
{
    const uint32_t key[] = {profile_string(profile, path), profile_string(profile, build_id)};
    const uint32_t id = strtab_intern_bytes(&profile->module_keys, key, sizeof key);
    if (id == profile->keyed_modules.count) {
        VEC_PUSH(&profile->modules, {.path = key[0], .build_id = key[1]});
        VEC_PUSH(&profile->keyed_modules, last_index(profile->modules.count));
    }
    return profile->keyed_modules.items[id];
}

uint32_t profile_function(struct profile *profile, const struct profile_function *function)
{
    _Static_assert(offsetof(struct profile_function, title) == 12 * sizeof(uint32_t),
                   "a key must have no padding");
    const uint32_t id = strtab_intern_bytes(&profile->function_keys, function,
                                            offsetof(struct profile_function, title));
    if (id == profile->keyed_functions.count) {
        VEC_PUSH(&profile->functions, *function);
        VEC_PUSH(&profile->keyed_functions, last_index(profile->functions.count));
    }
    return profile->keyed_functions.items[id];
}

uint32_t profile_add_location(struct profile *profile, uint32_t module, uint64_t file_offset)
{
    VEC_PUSH(&profile->locations, {.file_offset = file_offset, .module = module});
    return last_index(profile->locations.count);
}

void profile_set_frames(struct profile *profile, uint32_t location,
                        const struct profile_frame *frames, size_t frame_count)
{
    profile->locations.items[location].first_frame = last_index(profile->frames.count + 1);
    profile->locations.items[location].frame_count = (uint32_t)frame_count;
    for (size_t i = 0; i < frame_count; i++)
        VEC_PUSH(&profile->frames, frames[i]);
}

void profile_order_frames(struct profile *profile)
{
    AUTO_FREE struct profile_frame *old = TAKE(profile->frames.items);
    profile->frames.count = profile->frames.capacity = 0;
    VEC_EXTEND_TO(&profile->frames, 1);
    for (uint32_t i = 1; i < profile->locations.count; i++)
        profile_set_frames(profile, i, &old[profile->locations.items[i].first_frame],
                           profile->locations.items[i].frame_count);
}

uint32_t profile_location(struct profile *profile, uint32_t module, uint64_t file_offset,
                          const struct profile_frame *frames, size_t frame_count)
{
    AUTO_BUF struct buf key = {0};
    buf_add_varint(&key, module);
    buf_add_varint(&key, file_offset);
    buf_add(&key, frames, frame_count * sizeof *frames);
    const uint32_t id = strtab_intern_bytes(&profile->location_keys, key.bytes, key.size);
    if (id == profile->keyed_locations.count) {
        const uint32_t location = profile_add_location(profile, module, file_offset);
        profile_set_frames(profile, location, frames, frame_count);
        VEC_PUSH(&profile->keyed_locations, location);
    }
    return profile->keyed_locations.items[id];
}

static uint32_t marker_with_role(struct profile *profile, const char *name, enum function_role role)
{
    const struct profile_function function = {
        .name = profile_string(profile, name), .kind = FUNCTION_MARKER, .role = role};
    const struct profile_frame frame = {.function = profile_function(profile, &function)};
    return profile_location(profile, 0, 0, &frame, 1);
}

uint32_t profile_kernel_frame(struct profile *profile, const char *name)
{
    const struct profile_function function = {.name = profile_string(profile, name),
                                              .kind = FUNCTION_KERNEL,
                                              .module =
                                                  profile_module(profile, KERNEL_MODULE, NULL)};
    const struct profile_frame frame = {.function = profile_function(profile, &function)};
    return profile_location(profile, function.module, 0, &frame, 1);
}

uint32_t profile_marker(struct profile *profile, const char *name)
{
    return marker_with_role(profile, name, ROLE_NONE);
}

uint32_t profile_gap(struct profile *profile, enum function_role role)
{
    return marker_with_role(profile, TRUNCATED_FRAME, role);
}

uint32_t profile_stack(struct profile *profile, uint32_t parent, uint32_t location)
{
    /* Most stacks have one child or none, so only the children after the first are hashed. */
    VEC_EXTEND_TO(&profile->first_children, profile->stacks.count);
    uint32_t *first = &profile->first_children.items[parent];
    if (*first && profile->stacks.items[*first].location == location)
        return *first;
    const uint64_t key = idmap_pair(parent, location);
    uint32_t id = *first ? (uint32_t)idmap_get(&profile->stack_ids, key) : 0;
    if (id)
        return id;
    VEC_PUSH(&profile->stacks, {parent, location});
    id = last_index(profile->stacks.count);
    if (*first)
        idmap_put(&profile->stack_ids, key, id);
    else
        *first = id;
    return id;
}

uint32_t profile_add_process(struct profile *profile, uint32_t pid, uint32_t name)
{
    VEC_PUSH(&profile->processes, {.pid = pid, .name = name});
    return last_index(profile->processes.count);
}

uint32_t profile_add_thread(struct profile *profile, uint32_t process, uint32_t tid, uint32_t name)
{
    VEC_PUSH(&profile->threads, {process, tid, name});
    return last_index(profile->threads.count);
}

uint32_t profile_thread(struct profile *profile, uint32_t process, uint32_t tid, uint32_t name)
{
    const struct profile_thread thread = {process, tid, name};
    const uint32_t index = strtab_intern_bytes(&profile->thread_keys, &thread, sizeof thread) - 1;
    if (index == profile->keyed_threads.count)
        VEC_PUSH(&profile->keyed_threads, profile_add_thread(profile, process, tid, name));
    return profile->keyed_threads.items[index];
}

/* The key's number in the map, which becomes `unused` if it has none. */
static uint32_t claim(struct idmap *map, uint64_t key, uint32_t unused)
{
    const uint32_t known = (uint32_t)idmap_get(map, key);
    if (!known)
        idmap_put(map, key, unused);
    return known ? known : unused;
}

/* The number, from 1, of the sample that sums those like this one: `unused` if there is none. */
static uint32_t claim_sum(struct profile *profile, struct profile_sample sample,
                          uint32_t attribute_set, uint32_t unused)
{
    if (attribute_set) {
        const uint32_t context =
            claim(&profile->context_ids, idmap_pair(sample.thread, attribute_set),
                  last_index(profile->context_ids.count + 2));
        return claim(&profile->attributed_sample_ids, idmap_pair(context, sample.stack), unused);
    }
    /* Most stacks belong to one thread, so only the others are hashed. */
    VEC_EXTEND_TO(&profile->first_samples, profile->stacks.count);
    uint32_t *first = &profile->first_samples.items[sample.stack];
    if (!*first)
        return *first = unused;
    if (profile->merges_threads || profile->samples.items[*first - 1].thread == sample.thread)
        return *first;
    return claim(&profile->sample_ids, idmap_pair(sample.thread, sample.stack), unused);
}

void profile_add_attributed_sample(struct profile *profile, struct profile_sample sample,
                                   uint32_t attribute_set, const int64_t *values)
{
    /* Runs are told apart by an attribute. */
    if (profile->merges_threads && profile->quality.figures[QUALITY_RUNS] <= 1)
        attribute_set = 0;
    const uint32_t unused = last_index(profile->samples.count + 2);
    const size_t number =
        profile->timed ? unused : claim_sum(profile, sample, attribute_set, unused);
    if (number == unused) {
        VEC_PUSH(&profile->samples, {sample.thread, sample.stack});
        VEC_EXTEND_TO(&profile->values, number * profile->value_count);
    }
    if (profile->timed) {
        VEC_EXTEND_TO(&profile->sample_times, number);
        profile->sample_times.items[number - 1] = sample.time;
    }
    if (attribute_set) {
        VEC_EXTEND_TO(&profile->sample_attributes, number);
        profile->sample_attributes.items[number - 1] = attribute_set;
    }
    int64_t *sums = &profile->values.items[(number - 1) * profile->value_count];
    for (size_t i = 0; i < profile->value_count; i++)
        sums[i] = value_add(sums[i], values[i]);
}

uint64_t profile_last_time(const struct profile *profile)
{
    uint64_t last = 0;
    VEC_FOR (time, &profile->sample_times)
        last = MAX(last, *time);
    return last;
}

void profile_add_note(struct profile *profile, const char *note)
{
    enum {
        MAX_NOTES = 32
    };
    const uint32_t text = profile_string(profile, note);
    VEC_FOR (known, &profile->notes)
        if (*known == text)
            return;
    if (profile->notes.count < MAX_NOTES)
        VEC_PUSH(&profile->notes, text);
}

bool profile_is_wait_marker(const struct profile *profile, const struct profile_function *function)
{
    const char *name = profile_text(profile, function->name);
    return function->kind == FUNCTION_MARKER &&
           (strcmp(name, BLOCKED_FRAME) == 0 || strcmp(name, RUNNABLE_FRAME) == 0);
}

bool profile_has_kernel_time(const struct profile *profile)
{
    return profile->origin.flags & (RECORDED_KERNEL | RECORDED_SYSCALLS);
}

bool profile_knows_quality(const struct profile *profile)
{
    return !(profile->origin.flags & RECORDED_ELSEWHERE) || profile->origin.event_name;
}

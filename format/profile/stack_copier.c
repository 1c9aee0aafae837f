#include "format/profile/stack_copier.h"

#include "format/profile/attributes.h"
#include "format/profile/processes.h"

void stack_copier_init(struct stack_copier *copier, struct profile *to, const struct profile *from)
{
    *copier =
        (struct stack_copier){.to = to,
                              .from = from,
                              .modules = NEW_ARRAY(uint32_t, from->modules.count),
                              .locations = NEW_ARRAY(uint32_t, from->locations.count),
                              .processes = NEW_ARRAY(uint32_t, from->processes.count),
                              .attribute_sets = NEW_ARRAY(uint32_t, from->attribute_sets.count)};
}

void stack_copier_deinit(struct stack_copier *copier)
{
    free(copier->modules);
    free(copier->locations);
    free(copier->processes);
    free(copier->attribute_sets);
    idmap_deinit(&copier->stacks);
    VEC_FREE(&copier->pending);
}

uint32_t copy_string(struct stack_copier *copier, uint32_t string)
{
    return profile_string(copier->to, profile_text(copier->from, string));
}

uint32_t copy_module(struct stack_copier *copier, uint32_t id)
{
    if (!id || copier->modules[id])
        return copier->modules[id];
    const struct profile_module *from = &copier->from->modules.items[id];
    copier->modules[id] = profile_module(copier->to, profile_text(copier->from, from->path),
                                         profile_text(copier->from, from->build_id));
    struct profile_module *to = &copier->to->modules.items[copier->modules[id]];
    to->load_address = from->load_address;
    to->file_size = from->file_size;
    to->file_mtime = from->file_mtime;
    to->archive_offset = from->archive_offset;
    to->digests = from->digests;
    return copier->modules[id];
}

uint32_t copy_function(struct stack_copier *copier, uint32_t id)
{
    struct profile_function function = copier->from->functions.items[id];
    function.name = copy_string(copier, function.name);
    function.system_name = copy_string(copier, function.system_name);
    function.file = copy_string(copier, function.file);
    function.declaration.file = copy_string(copier, function.declaration.file);
    function.declaration.variant = copy_string(copier, function.declaration.variant);
    function.title.name = copy_string(copier, function.title.name);
    function.title.place = copy_string(copier, function.title.place);
    function.module = copy_module(copier, function.module);
    return profile_function(copier->to, &function);
}

uint32_t copy_location(struct stack_copier *copier, uint32_t id)
{
    if (copier->locations[id])
        return copier->locations[id];
    const struct profile_location *location = &copier->from->locations.items[id];
    AUTO_VEC VEC(struct profile_frame) frames = {0};
    for (uint32_t i = location->first_frame; i < location->first_frame + location->frame_count;
         i++) {
        const struct profile_frame *frame = &copier->from->frames.items[i];
        if (!copier->frame_hidden || !copier->frame_hidden[i])
            VEC_PUSH(&frames, {copy_function(copier, frame->function), frame->line});
    }
    return copier->locations[id] =
               !frames.count ? LOCATION_DROPPED
                             : profile_location(copier->to, copy_module(copier, location->module),
                                                copier->drops_addresses ? 0 : location->file_offset,
                                                frames.items, frames.count);
}

uint32_t copy_stack(struct stack_copier *copier, uint32_t root, uint32_t id)
{
    uintptr_t known = 0; /* one more than the copy of `id` */
    for (; id && !(known = idmap_get(&copier->stacks, idmap_pair(root, id)));
         id = copier->from->stacks.items[id].parent)
        VEC_PUSH(&copier->pending, id);
    uint32_t stack = known ? (uint32_t)known - 1 : root;
    while (copier->pending.count) {
        id = copier->pending.items[--copier->pending.count];
        const uint32_t location = copy_location(copier, copier->from->stacks.items[id].location);
        if (location != LOCATION_DROPPED)
            stack = profile_stack(copier->to, stack, location);
        idmap_put(&copier->stacks, idmap_pair(root, id), (uintptr_t)stack + 1);
    }
    return stack;
}

uint32_t copy_process(struct stack_copier *copier, uint32_t id)
{
    if (copier->processes[id])
        return copier->processes[id];
    struct profile_process process = copier->from->processes.items[id];
    process.name = copy_string(copier, process.name);
    process.command_line = copy_string(copier, process.command_line);
    process.cgroup = copy_string(copier, process.cgroup);
    /* A profile without a date is taken to begin when the other does. */
    const uint64_t to = copier->to->origin.unix_time, from = copier->from->origin.unix_time;
    uint64_t *const times[] = {&process.birth, &process.start, &process.end};
    for (size_t i = 0; i < ARRAY_SIZE(times) && (!to || !from); i++)
        *times[i] += *times[i] ? to - from : 0;
    return copier->processes[id] = profile_process(copier->to, process);
}

uint32_t copy_thread(struct stack_copier *copier, uint32_t id)
{
    const struct profile_thread *thread = &copier->from->threads.items[id];
    const uint32_t process = copy_process(copier, thread->process);
    return profile_thread(copier->to, process, thread->tid, copy_string(copier, thread->name));
}

uint32_t copy_attribute_set(struct stack_copier *copier, uint32_t id)
{
    if (!id || copier->attribute_sets[id])
        return copier->attribute_sets[id];
    AUTO_VEC profile_attribute_vec items = {0};
    for (size_t i = 0; i < profile_attribute_count(copier->from, id); i++) {
        struct profile_attribute item = profile_attribute_at(copier->from, id, i);
        item.key = copy_string(copier, item.key);
        item.text = copy_string(copier, item.text);
        VEC_PUSH(&items, item);
    }
    return copier->attribute_sets[id] = profile_attribute_set(copier->to, &items);
}

static struct value_type copy_value_type(struct stack_copier *copier, struct value_type type)
{
    type.name = copy_string(copier, type.name);
    type.unit = copy_string(copier, type.unit);
    return type;
}

void copy_description(struct stack_copier *copier)
{
    copier->to->own_code = copier->from->own_code;
    struct profile *to = copier->to;
    const struct profile *from = copier->from;
    to->value_count = from->value_count;
    for (size_t i = 0; i < from->value_count; i++)
        to->value_types[i] = copy_value_type(copier, from->value_types[i]);
    to->default_value = from->default_value;
    to->period_type = copy_value_type(copier, from->period_type);
    to->period = from->period;
    to->origin = from->origin;
    uint32_t *const strings[] = {&to->origin.command,        &to->origin.sampler,
                                 &to->origin.event_name,     &to->origin.cpu,
                                 &to->origin.kernel_release, &to->origin.sprof_version,
                                 &to->origin.title};
    for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
        *strings[i] = copy_string(copier, *strings[i]);
}

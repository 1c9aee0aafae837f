#include "report/resolve/split_parts.h"

#include "symbol/elf/demangle.h"
#include "unwind/cpu.h"

static const struct symbol *direct_callee(struct module_sites *module_sites,
                                          const struct site *site)
{
    const struct module_code *code = &module_sites->rules.code;
    uint64_t last_byte;
    if (!elf_file_address_of(code->binary, site->file_offset, &last_byte))
        return NULL;
    struct cursor bytes = elf_file_bytes_at(code->binary, last_byte + 1 - MAX_CALL_SIZE);
    const struct cursor before = cursor_part(&bytes, MAX_CALL_SIZE);
    int64_t distance;
    if (before.failed || unwind_cpu_for(code->arch)->call_before(before, &distance) != CALL_DIRECT)
        return NULL;
    return symtab_find(module_symbols(module_sites->module), last_byte + 1 + (uint64_t)distance);
}

/* A part that calls a part without a head between is recursion: the head has left no trace. */
static bool is_head_of(const struct site *site, const char *part)
{
    const char *caller = site->frames[site->frame_count - 1].source.system_name;
    if (site->frame_count > 1)
        return true;
    const size_t length = strcspn(part, ".");
    return !is_split_part(caller) && strcspn(caller, ".") == length &&
           strncmp(caller, part, length) == 0;
}

void split_parts_find_calls(struct module_sites *module_sites, struct idmap *calls)
{
    if (!module_sites->has_split_parts)
        return;
    VEC_FOR (each, &module_sites->located) {
        const struct site *site = *each;
        const struct symbol *callee =
            site->frames && site->code.follows_call ? direct_callee(module_sites, site) : NULL;
        if (callee && is_split_part(callee->name) && is_head_of(site, callee->name))
            idmap_put(calls, site->location, true);
    }
}

static uint32_t name_of(const struct profile *profile, uint32_t location, bool innermost)
{
    const struct profile_location *place = &profile->locations.items[location];
    const struct profile_frame *frames = profile_frames(profile, place);
    return profile->functions.items[frames[innermost ? place->frame_count - 1 : 0].function].name;
}

void split_parts_find_kernel_calls(const struct profile *profile, const struct idmap *parts,
                                   struct idmap *calls)
{
    for (size_t i = 1; parts->count && i < profile->stacks.count; i++) {
        const struct profile_stack *stack = &profile->stacks.items[i];
        if (!stack->parent || !idmap_get(parts, stack->location))
            continue;
        const uint32_t caller = profile->stacks.items[stack->parent].location;
        if (!idmap_get(parts, caller) && profile->locations.items[caller].module ==
                                             profile->locations.items[stack->location].module)
            idmap_put(calls, caller, true);
    }
}

static uint32_t without_innermost_frame(struct profile *profile, uint32_t location)
{
    const struct profile_location whole = profile->locations.items[location];
    const size_t count = whole.frame_count - 1;
    AUTO_FREE struct profile_frame *frames =
        xcopy(profile_frames(profile, &whole), count * sizeof *frames);
    return profile_location(profile, whole.module, whole.file_offset, frames, count);
}

void split_parts_join(struct profile *profile, struct live_threads *threads,
                      const struct idmap *calls)
{
    if (!calls->count)
        return;
    const size_t count = profile->stacks.count;
    AUTO_FREE struct profile_stack *old = TAKE(profile->stacks.items);
    AUTO_FREE uint32_t *new_number = NEW_ARRAY(uint32_t, count);
    CLEANUP(idmap_deinit) struct idmap headless = {0}; /* by the old number of the stack */
    profile_drop_stack_index(profile);
    profile->stacks.count = profile->stacks.capacity = 0;
    VEC_RESERVE(&profile->stacks, count + calls->count);
    VEC_PUSH(&profile->stacks, old[0]);
    for (size_t i = 1; i < count; i++) {
        const uint32_t caller = old[old[i].parent].location;
        uint32_t parent = new_number[old[i].parent];
        /* The part may have left by a tail call, and then the head is all that shows of it. */
        if (old[i].parent && idmap_get(calls, caller) &&
            name_of(profile, caller, true) == name_of(profile, old[i].location, false)) {
            parent = profile->stacks.items[parent].parent;
            if (profile->locations.items[caller].frame_count > 1) {
                if (!idmap_get(&headless, old[i].parent)) {
                    idmap_put(&headless, old[i].parent, profile->stacks.count);
                    VEC_PUSH(&profile->stacks, {parent, without_innermost_frame(profile, caller)});
                }
                parent = (uint32_t)idmap_get(&headless, old[i].parent);
            }
        }
        new_number[i] = (uint32_t)profile->stacks.count;
        VEC_PUSH(&profile->stacks, {parent, old[i].location});
    }
    VEC_FOR (sample, &profile->samples)
        sample->stack = new_number[sample->stack];
    live_threads_renumber_stacks(threads, new_number);
}

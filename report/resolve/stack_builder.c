#include "report/resolve/stack_builder.h"

#include "format/event/wait_keys.h"

void stack_builder_deinit(struct stack_builder *builder)
{
    VEC_FREE(&builder->walk.frames);
    VEC_FREE(&builder->locations);
    idmap_deinit(&builder->syscalls);
    script_locations_deinit(&builder->scripts);
    VEC_FREE(&builder->script_frames);
}

static enum quality_figure cause_of_cut(const struct sample_event *sample)
{
    if (sample->flags & SAMPLE_CUT_COPY)
        return QUALITY_TRUNCATED_COPY;
    if (sample->flags & SAMPLE_CUT_DENIED)
        return QUALITY_TRUNCATED_DENIED;
    if (sample->flags & SAMPLE_CUT_MOVED)
        return QUALITY_TRUNCATED_MOVED;
    return sample->flags & SAMPLE_CUT_BOUND ? QUALITY_TRUNCATED_BOUND : QUALITY_TRUNCATED_BAD_FRAME;
}

static enum quality_figure cause_of_truncation(const struct stack_builder *builder,
                                               const struct sample_event *sample)
{
    const struct walk *walk = &builder->walk;
    if (sample->flags & SAMPLE_32_BIT)
        return QUALITY_TRUNCATED_32_BIT;
    if (walk->frames.count && builder->sites->profile->origin.flags & RECORDED_FRAME_POINTERS)
        return QUALITY_TRUNCATED_FRAME_POINTER;
    if (walk->frames.count && VEC_LAST(&walk->frames).bridge &&
        cause_of_cut(sample) == QUALITY_TRUNCATED_BAD_FRAME)
        return QUALITY_TRUNCATED_SCRIPT;
    if (!walk->frames.count || !sample->region_count)
        return sample->flags & SAMPLE_CUT_COPY ? QUALITY_TRUNCATED_COPY
                                               : QUALITY_TRUNCATED_NO_STACK;
    const struct module_sites *module_sites = site_of(VEC_LAST(&walk->frames).site)->module_sites;
    if (!module_sites->has_binary && module_sites->module->kind != MODULE_ANONYMOUS)
        return QUALITY_TRUNCATED_NO_BINARY;
    /* In a stack that was cut, a frame pointer to beyond the cut is gone too. */
    return walk->stop == STOP_NO_RULE && !(sample->flags & (SAMPLE_CUT_DENIED | SAMPLE_CUT_MOVED))
               ? QUALITY_TRUNCATED_NO_RULE
               : cause_of_cut(sample);
}

/* Where a fiber's first function has no return address, it lies just above the first loop. */
static bool is_at_fiber_entry(const struct walk *walk, const struct sample_event *sample)
{
    for (size_t i = 0; i < sample->script_count && !(sample->flags & SAMPLE_SCRIPT_CUT); i++) {
        const struct script_frame *outermost = sample->scripts[i].frames;
        if (outermost->function->language->has_rootless_fibers &&
            outermost->anchor_kind == ANCHOR_STACK &&
            VEC_LAST(&walk->frames).sp - outermost->anchor < 4 * KIB)
            return true;
    }
    return false;
}

/* The C library's start-up code keeps no frame pointers, so a chain that gets there is whole. */
static bool reached_root(const struct stack_builder *builder, const struct sample_event *sample)
{
    const struct walk *walk = &builder->walk;
    const size_t count = walk->frames.count;
    if (walk->stop == STOP_BAD_FRAME || walk->stop == STOP_NO_ADDRESS)
        return is_at_fiber_entry(walk, sample);
    if (walk->stop != STOP_NO_FRAME_POINTER)
        return walk->stop == STOP_ROOT;
    return site_is_entry(site_of(walk->frames.items[count - 1].site)) ||
           (count > 1 && site_is_entry(site_of(walk->frames.items[count - 2].site)));
}

/* Many libraries start a fiber with no return address at all. A damaged frame looks the same. */
static bool seems_at_fiber_entry(const struct walk *walk, const struct sample_event *sample)
{
    return walk->stop == STOP_NO_ADDRESS && walk->frames.count > 1 &&
           sample->flags & SAMPLE_FOREIGN_STACK &&
           !(sample->flags & (SAMPLE_CUT_MOVED | SAMPLE_CUT_DENIED));
}

static void mark_truncated(struct stack_builder *builder, const struct sample_event *sample,
                           struct resolved_stack *result)
{
    result->is_truncated = true;
    result->cause = cause_of_truncation(builder, sample);
    if (result->cause == QUALITY_TRUNCATED_NO_RULE || result->cause == QUALITY_TRUNCATED_NO_BINARY)
        result->troubled_module = sites_profile_module(
            builder->sites, site_of(VEC_LAST(&builder->walk.frames).site)->module_sites);
    const bool has_whole_script = sample->script_count && !(sample->flags & SAMPLE_SCRIPT_CUT);
    VEC_PUSH(&builder->locations,
             profile_gap(builder->sites->profile, has_whole_script ? ROLE_NATIVE_GAP : ROLE_NONE));
}

static void add_site(struct stack_builder *builder, struct site *site,
                     struct resolved_stack *result)
{
    VEC_PUSH(&builder->locations, site_location(builder->sites, site));
    result->leaf = site;
}

static void add_script_frame(struct stack_builder *builder, const struct script_frame *frame,
                             struct resolved_stack *result)
{
    struct profile *profile = builder->sites->profile;
    const bool is_gap = strcmp(frame->function->name, SCRIPT_GAP_NAME) == 0;
    if (is_gap && !result->is_truncated) {
        result->is_truncated = true;
        result->cause = QUALITY_TRUNCATED_SCRIPT;
    }
    VEC_PUSH(&builder->locations, is_gap ? profile_gap(profile, ROLE_SCRIPT_GAP)
                                         : script_location(&builder->scripts, profile, frame));
    result->leaf = NULL;
    result->ends_in_name = true;
}

static void add_walked_frames(struct stack_builder *builder, const struct sample_event *sample,
                              struct resolved_stack *result)
{
    const struct walk *walk = &builder->walk;
    const placed_frame_vec *placed = &builder->script_frames;
    place_script_frames(builder->sites, walk, !result->is_truncated, sample,
                        &builder->script_frames);
    if (sample->flags & SAMPLE_SCRIPT_CUT && !result->is_truncated) {
        result->is_truncated = true;
        result->cause = QUALITY_TRUNCATED_SCRIPT;
        VEC_PUSH(&builder->locations, profile_gap(builder->sites->profile, ROLE_SCRIPT_GAP));
    }
    for (size_t depth = 0, next = 0;; depth++) {
        const struct walk_frame *native =
            depth < walk->frames.count ? &walk->frames.items[walk->frames.count - 1 - depth] : NULL;
        if (native && native->bridge) {
            VEC_PUSH(&builder->locations,
                     generated_code_location(&builder->scripts, builder->sites->profile));
            result->leaf = NULL;
            result->ends_in_name = true;
        }
        for (; next < placed->count && placed->items[next].depth == depth; next++)
            add_script_frame(builder, placed->items[next].frame, result);
        if (!native)
            break;
        if (walk->skips_caller && depth + 1 == walk->frames.count)
            VEC_PUSH(&builder->locations, profile_marker(builder->sites->profile, UNKNOWN_FRAME));
        /* The script frames are its name, unless it is one of the runtime's own routines. */
        if (!native->bridge || !native->site->is_anonymous)
            add_site(builder, site_of(native->site), result);
    }
}

static void add_user_frames(struct stack_builder *builder, struct live_thread *thread,
                            const struct sample_event *sample, struct resolved_stack *result)
{
    struct walk *walk = &builder->walk;
    walk->frames.count = 0;
    walk->stop = STOP_NO_RULE;
    if (sample->flags & SAMPLE_HAS_REGISTERS)
        walk_stack(builder->sites->arch, sample, &builder->sites->code_map, walk);
    /* Between two programs, and after the last, the kernel's frames are the whole stack. */
    if (!walk->frames.count &&
        (thread->in_exec || thread->has_exited || sample->flags & SAMPLE_KERNEL_ONLY) &&
        sample->kernel_chain.count)
        return;
    thread->in_exec = false;
    const bool is_whole = reached_root(builder, sample);
    if (!is_whole && seems_at_fiber_entry(walk, sample))
        walk->guessed = true;
    else if (!is_whole)
        mark_truncated(builder, sample, result);
    result->is_guessed = walk->frames.count && walk->guessed;
    result->is_joined = sample->flags & SAMPLE_JOINED;
    result->is_script_late = sample->flags & SAMPLE_SCRIPT_LATE;
    add_walked_frames(builder, sample, result);
    if (!walk->frames.count && !sample->kernel_chain.count)
        VEC_PUSH(&builder->locations, profile_marker(builder->sites->profile, UNKNOWN_FRAME));
}

static void add_suspended_script(struct stack_builder *builder, const struct sample_event *sample,
                                 struct resolved_stack *result)
{
    if (sample->flags & SAMPLE_SCRIPT_CUT) {
        result->is_truncated = true;
        result->cause = QUALITY_TRUNCATED_SCRIPT;
        VEC_PUSH(&builder->locations, profile_gap(builder->sites->profile, ROLE_SCRIPT_GAP));
    }
    for (size_t i = 0; i < sample->scripts->count; i++)
        add_script_frame(builder, &sample->scripts->frames[i], result);
}

/* All of a runtime's native tasks wait in the same function, so this tells what for. */
static void add_reason(struct stack_builder *builder, const struct attribute_set *attributes)
{
    for (size_t i = 0; attributes && i < attributes->count; i++) {
        if (strcmp(attributes->items[i].key, WAIT_KEY) != 0)
            continue;
        AUTO_FREE char *name = xasprintf("[%s]", attributes->items[i].text);
        VEC_PUSH(&builder->locations, profile_marker(builder->sites->profile, name));
    }
}

static uint32_t syscall_location(struct stack_builder *builder, uint32_t number)
{
    uint32_t location = (uint32_t)idmap_get(&builder->syscalls, number);
    if (location)
        return location;
    struct profile *profile = builder->sites->profile;
    const struct arch *arch = builder->sites->arch;
    const char *known = number < arch->syscall_count ? arch->syscall_names[number] : NULL;
    AUTO_FREE char *name = known ? xasprintf("sys_%s", known) : xasprintf("sys_%u", number);
    location = profile_kernel_frame(profile, name);
    idmap_put(&builder->syscalls, number, location);
    return location;
}

struct resolved_stack stack_builder_build(struct stack_builder *builder, struct live_thread *thread,
                                          const struct sample_event *sample)
{
    struct resolved_stack result = {0};
    builder->locations.count = 0;
    if (sample->flags & SAMPLE_SUSPENDED && sample->script_count)
        add_suspended_script(builder, sample, &result);
    else
        add_user_frames(builder, thread, sample, &result);
    if (sample->flags & SAMPLE_SUSPENDED && !sample->script_count)
        add_reason(builder, sample->attributes);
    if (sample->flags & SAMPLE_IN_SYSCALL)
        VEC_PUSH(&builder->locations, syscall_location(builder, sample->syscall));
    const size_t user_depth = builder->locations.count;
    for (size_t i = sample->kernel_chain.count; i-- > 0;)
        add_site(builder,
                 sites_kernel_site(builder->sites,
                                   address_chain_lookup_address(&sample->kernel_chain, i)),
                 &result);
    result.stack = live_thread_stack(thread, builder->sites->profile, &builder->locations);
    result.user_stack = user_depth ? thread->path.items[user_depth - 1] : result.stack;
    return result;
}

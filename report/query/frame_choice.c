#include "report/query/frame_choice.h"

#include "format/event/event.h"
#include "format/profile/values.h"

#define NO_SCRIPT_FRAME "[native]"
#define ALL_HIDDEN UINT32_MAX

/* What a stack has become, and how the frames below it are to be judged. */
struct rewritten {
    uint32_t stack;
    bool in_plumbing;
    bool has_script, is_needed;
};

struct chooser {
    struct profile *profile;
    enum frame_choice choice;
    VEC(struct profile_stack) old_stacks;
    struct rewritten *rewritten;
    struct idmap locations; /* by location and state above: the new one and the state below */
};

static const struct profile_function *function_at(const struct profile *profile, uint32_t location,
                                                  size_t frame)
{
    return &profile->functions.items
                [profile_frames(profile, &profile->locations.items[location])[frame].function];
}

static bool profile_has_scripts(const struct profile *profile)
{
    VEC_FOR (function, &profile->functions)
        if (function->kind == FUNCTION_SCRIPT)
            return true;
    return false;
}

/* A helper's part follows its caller's: it is hidden below plumbing, and shown below the rest. */
static bool is_shown(enum frame_choice choice, const struct profile_function *function,
                     bool *in_plumbing)
{
    const bool is_script = function->kind == FUNCTION_SCRIPT;
    if (choice == FRAMES_NATIVE)
        return !is_script && function->role != ROLE_SCRIPT_GAP;
    if (choice == FRAMES_SCRIPT)
        return is_script ||
               (function->kind == FUNCTION_MARKER && function->role != ROLE_NATIVE_GAP);
    if (function->role != ROLE_HELPER)
        *in_plumbing = is_script || function->role == ROLE_PLUMBING;
    return is_script || !*in_plumbing;
}

static uint32_t rewrite_location(struct chooser *chooser, uint32_t id, bool *in_plumbing)
{
    const uint64_t key = idmap_pair(id, *in_plumbing);
    uint64_t known = idmap_get(&chooser->locations, key);
    if (!known) {
        struct profile *profile = chooser->profile;
        const struct profile_location location = profile->locations.items[id];
        AUTO_VEC VEC(struct profile_frame) frames = {0};
        for (size_t i = 0; i < location.frame_count; i++)
            if (is_shown(chooser->choice, function_at(profile, id, i), in_plumbing))
                VEC_PUSH(&frames, profile_frames(profile, &location)[i]);
        if (frames.count != location.frame_count)
            id = frames.count ? profile_location(profile, location.module, location.file_offset,
                                                 frames.items, frames.count)
                              : ALL_HIDDEN;
        known = idmap_pair(id, *in_plumbing);
        idmap_put(&chooser->locations, key, known);
    }
    *in_plumbing = known & 1;
    return (uint32_t)(known >> 32);
}

static void rewrite_script_stacks(struct chooser *chooser)
{
    const struct profile_stack *old = chooser->old_stacks.items;
    struct rewritten *rewritten = chooser->rewritten;
    for (size_t i = 1; i < chooser->old_stacks.count; i++)
        rewritten[i].has_script =
            rewritten[old[i].parent].has_script ||
            function_at(chooser->profile, old[i].location, 0)->kind == FUNCTION_SCRIPT;
    VEC_FOR (sample, &chooser->profile->samples)
        rewritten[sample->stack].is_needed |= rewritten[sample->stack].has_script;
    for (size_t i = chooser->old_stacks.count; i-- > 1;)
        rewritten[old[i].parent].is_needed |= rewritten[i].is_needed;

    for (size_t i = 1; i < chooser->old_stacks.count; i++) {
        if (!rewritten[i].is_needed)
            continue;
        const struct rewritten *parent = &rewritten[old[i].parent];
        rewritten[i].in_plumbing = parent->in_plumbing;
        const uint32_t location =
            rewrite_location(chooser, old[i].location, &rewritten[i].in_plumbing);
        rewritten[i].stack = location == ALL_HIDDEN
                                 ? parent->stack
                                 : profile_stack(chooser->profile, parent->stack, location);
    }
}

/* `copies` has, by old stack, the same one in the new table, or 0 until that is needed. */
static uint32_t keep_stack(struct chooser *chooser, uint32_t *copies, uint32_t id)
{
    AUTO_VEC u32_vec pending = {0};
    for (; id && !copies[id]; id = chooser->old_stacks.items[id].parent)
        VEC_PUSH(&pending, id);
    uint32_t stack = copies[id];
    while (pending.count) {
        id = pending.items[--pending.count];
        stack = copies[id] =
            profile_stack(chooser->profile, stack, chooser->old_stacks.items[id].location);
    }
    return stack;
}

static uint32_t marker_stack(struct chooser *chooser, uint32_t id)
{
    struct profile *profile = chooser->profile;
    const uint32_t root = profile_stack(profile, 0, profile_marker(profile, NO_SCRIPT_FRAME));
    const uint32_t leaf = chooser->old_stacks.items[id].location;
    return profile_is_wait_marker(profile, function_at(profile, leaf, 0))
               ? profile_stack(profile, root, leaf)
               : root;
}

static const struct profile_function *
innermost_code(const struct profile *profile, const struct profile_stack *stacks, uint32_t id)
{
    while (stacks[id].parent &&
           function_at(profile, stacks[id].location, 0)->kind == FUNCTION_MARKER)
        id = stacks[id].parent;
    return function_at(profile, stacks[id].location, 0);
}

/* A frame that is not shown lacks no name. */
static void uncount_unnamed(struct profile *profile, const struct profile_function *before,
                            const struct profile_function *after, size_t sample)
{
    if (before->kind != FUNCTION_UNNAMED || after->kind == FUNCTION_UNNAMED)
        return;
    struct profile_module *module = &profile->modules.items[before->module];
    uint64_t *unnamed = &profile->quality.figures[QUALITY_UNNAMED];
    const uint64_t periods =
        MIN((uint64_t)profile_values(profile, sample)[profile_count_value(profile)],
            module->unnamed_samples);
    module->unnamed_samples -= periods;
    *unnamed -= MIN(periods, *unnamed);
}

void profile_choose_frames(struct profile *profile, enum frame_choice choice)
{
    if (choice == FRAMES_ALL || (choice != FRAMES_SCRIPT && !profile_has_scripts(profile)))
        return;
    struct chooser chooser = {.profile = profile,
                              .choice = choice,
                              .old_stacks = {profile->stacks.items, profile->stacks.count, 0},
                              .rewritten = NEW_ARRAY(struct rewritten, profile->stacks.count)};
    memset(&profile->stacks, 0, sizeof profile->stacks);
    VEC_EXTEND_TO(&profile->stacks, 1);
    profile_drop_stack_index(profile);
    rewrite_script_stacks(&chooser);

    AUTO_FREE uint32_t *copies = NEW_ARRAY(uint32_t, chooser.old_stacks.count);
    for (size_t i = 0; i < profile->samples.count; i++) {
        const uint32_t old = profile->samples.items[i].stack;
        uint32_t stack = chooser.rewritten[old].stack;
        if (!chooser.rewritten[old].has_script)
            stack = choice == FRAMES_SCRIPT ? 0 : keep_stack(&chooser, copies, old);
        if (!stack)
            stack = marker_stack(&chooser, old);
        profile->samples.items[i].stack = stack;
        uncount_unnamed(profile, innermost_code(profile, chooser.old_stacks.items, old),
                        innermost_code(profile, profile->stacks.items, stack), i);
    }
    VEC_FREE(&chooser.old_stacks);
    free(chooser.rewritten);
    idmap_deinit(&chooser.locations);
}

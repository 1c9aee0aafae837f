#include "report/text/quality/stack_traits.h"

#include "format/profile/advice.h"
#include "format/profile/frame_name.h"

enum trait {
    TRAIT_CODE = 1 << 0,
    TRAIT_UNNAMED = 1 << 1,
    TRAIT_UNNAMED_JIT = 1 << 2,
    TRAIT_GAP = 1 << 3,
};

static uint8_t traits_of_frame(const struct profile *profile,
                               const struct profile_location *location,
                               const struct profile_frame *frame)
{
    const struct profile_function *function = &profile->functions.items[frame->function];
    const char *name = profile_text(profile, function->name);
    if (name[0] == '[' && strcmp(name, TRUNCATED_FRAME) == 0)
        return TRAIT_GAP;
    switch (function->kind) {
    case FUNCTION_MARKER:
        return strcmp(name, UNKNOWN_FRAME) == 0 ? TRAIT_CODE | TRAIT_UNNAMED : 0;
    case FUNCTION_UNNAMED:
        return TRAIT_CODE | TRAIT_UNNAMED | (strcmp(name, JIT_MODULE) == 0 ? TRAIT_UNNAMED_JIT : 0);
    case FUNCTION_KERNEL:
        /* A system call that is known only by its number has no address, and hides no caller. */
        return strcmp(name, KERNEL_MODULE) == 0 ? TRAIT_CODE | TRAIT_UNNAMED
               : location->file_offset          ? TRAIT_CODE
                                                : 0;
    default:
        return TRAIT_CODE;
    }
}

/* Calls inlined into a function go by its name, so the outermost frame that is shown decides. */
static uint8_t *traits_of_locations(const struct profile *profile, const bool *frame_hidden)
{
    uint8_t *traits = NEW_ARRAY(uint8_t, profile->locations.count);
    for (size_t i = 1; i < profile->locations.count; i++) {
        const struct profile_location *location = &profile->locations.items[i];
        uint32_t frame = 0;
        while (frame < location->frame_count && frame_hidden &&
               frame_hidden[location->first_frame + frame])
            frame++;
        if (frame < location->frame_count)
            traits[i] =
                traits_of_frame(profile, location, &profile_frames(profile, location)[frame]);
    }
    return traits;
}

struct stack_traits *stack_traits_of(const struct profile *profile, const bool *frame_hidden)
{
    AUTO_FREE uint8_t *locations = traits_of_locations(profile, frame_hidden);
    struct stack_traits *stacks = NEW_ARRAY(struct stack_traits, profile->stacks.count);
    for (size_t i = 1; i < profile->stacks.count; i++) {
        const struct profile_stack *stack = &profile->stacks.items[i];
        const uint8_t own = locations[stack->location];
        struct stack_traits traits = stacks[stack->parent];
        traits.is_truncated |= (own & TRAIT_GAP) != 0;
        traits.has_unnamed_jit |= (own & TRAIT_UNNAMED_JIT) != 0;
        if (own & TRAIT_CODE) {
            traits.leaf_module = profile->locations.items[stack->location].module;
            traits.is_unnamed = own & TRAIT_UNNAMED;
            if (traits.is_truncated && !traits.has_code)
                traits.cut_module = traits.leaf_module;
            traits.has_code = true;
        }
        stacks[i] = traits;
    }
    return stacks;
}

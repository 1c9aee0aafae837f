#include "report/text/quality/stack_traits.h"

#include "format/profile/advice.h"
#include "format/profile/frame_name.h"

static uint8_t traits_of_function(const struct profile *profile,
                                  const struct profile_function *function)
{
    const char *name = profile_text(profile, function->name);
    const uint8_t usual = function->kind == FUNCTION_MARKER    ? 0
                          : function->kind == FUNCTION_UNNAMED ? TRAIT_CODE | TRAIT_UNNAMED
                                                               : TRAIT_CODE;
    if (name[0] != '[')
        return usual;
    if (strcmp(name, TRUNCATED_FRAME) == 0)
        return TRAIT_TRUNCATED;
    if (strcmp(name, UNKNOWN_FRAME) == 0 || strcmp(name, KERNEL_MODULE) == 0)
        return TRAIT_CODE | TRAIT_UNNAMED;
    return strcmp(name, JIT_MODULE) == 0 ? usual | TRAIT_UNNAMED_JIT : usual;
}

/* Calls inlined into a function go by its name, so the outermost frame that is shown decides. */
static uint8_t *traits_of_locations(const struct profile *profile, const bool *frame_hidden)
{
    AUTO_FREE uint8_t *functions = NEW_ARRAY(uint8_t, profile->functions.count);
    for (size_t i = 1; i < profile->functions.count; i++)
        functions[i] = traits_of_function(profile, &profile->functions.items[i]);
    uint8_t *traits = NEW_ARRAY(uint8_t, profile->locations.count);
    for (size_t i = 1; i < profile->locations.count; i++) {
        const struct profile_location *location = &profile->locations.items[i];
        uint32_t frame = 0;
        while (frame < location->frame_count && frame_hidden &&
               frame_hidden[location->first_frame + frame])
            frame++;
        if (frame == location->frame_count)
            continue;
        const uint32_t function = profile_frames(profile, location)[frame].function;
        /* A system call that is known only by its number has no address, and hides no caller. */
        if (location->file_offset || profile->functions.items[function].kind != FUNCTION_KERNEL)
            traits[i] = functions[function];
    }
    return traits;
}

void stack_traits_init(struct stack_traits *traits, const struct profile *profile,
                       const bool *frame_hidden)
{
    *traits = (struct stack_traits){.profile = profile,
                                    .of_locations = traits_of_locations(profile, frame_hidden),
                                    .of_stacks = NEW_ARRAY(uint8_t, profile->stacks.count),
                                    .cut_modules = NEW_ARRAY(uint32_t, profile->stacks.count)};
    for (size_t i = 1; i < profile->stacks.count; i++) {
        const struct profile_stack *stack = &profile->stacks.items[i];
        const uint8_t own = traits->of_locations[stack->location],
                      above = traits->of_stacks[stack->parent];
        traits->of_stacks[i] = own | (own & TRAIT_CODE ? above & ~TRAIT_UNNAMED : above);
        if (above & TRAIT_TRUNCATED)
            traits->cut_modules[i] = above & TRAIT_CODE
                                         ? traits->cut_modules[stack->parent]
                                         : profile->locations.items[stack->location].module;
    }
}

void stack_traits_deinit(struct stack_traits *traits)
{
    free(traits->of_locations);
    free(traits->of_stacks);
    free(traits->cut_modules);
}

uint32_t stack_traits_leaf_module(const struct stack_traits *traits, uint32_t stack)
{
    const struct profile_stack *stacks = traits->profile->stacks.items;
    while (stack && !(traits->of_locations[stacks[stack].location] & TRAIT_CODE))
        stack = stacks[stack].parent;
    return traits->profile->locations.items[stacks[stack].location].module;
}

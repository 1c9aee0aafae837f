#include "format/profile/frame_category.h"

const struct category_style frame_categories[] = {
    [CATEGORY_OTHER] = {"Other", 0xcfcfcf, "grey"},
    [CATEGORY_NATIVE] = {"Native", 0xf0c95c, "yellow"},
    [CATEGORY_SCRIPT] = {"Script", 0x86cf7e, "green"},
    [CATEGORY_JIT] = {"JIT", 0xbba0ea, "purple"},
    [CATEGORY_KERNEL] = {"Kernel", 0xf08f62, "orange"},
    [CATEGORY_WAITING] = {"Waiting", 0x8cbcf0, "lightblue"},
    [CATEGORY_UNNAMED] = {"Unnamed", 0xcdbb9c, "brown"},
    [CATEGORY_OWN] = {"Your code", 0x4fd6d0, "blue"},
};

enum frame_category frame_category_of(const struct profile *profile, uint32_t function)
{
    static const enum frame_category by_kind[FUNCTION_KIND_COUNT] = {
        [FUNCTION_NATIVE] = CATEGORY_NATIVE, [FUNCTION_UNNAMED] = CATEGORY_UNNAMED,
        [FUNCTION_KERNEL] = CATEGORY_KERNEL, [FUNCTION_JIT] = CATEGORY_JIT,
        [FUNCTION_MARKER] = CATEGORY_OTHER,  [FUNCTION_SCRIPT] = CATEGORY_SCRIPT,
    };
    const struct profile_function *found = &profile->functions.items[function];
    return profile_is_wait_marker(profile, found) ? CATEGORY_WAITING : by_kind[found->kind];
}

uint32_t frame_colour(enum frame_category category, const char *name)
{
    const uint32_t shade = (uint32_t)(hash_text(name) >> 32) % 31;
    return frame_categories[category].colour + 0x010101 * shade - 0x010101 * 15;
}

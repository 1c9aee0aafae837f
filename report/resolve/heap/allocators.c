#include "report/resolve/heap/allocators.h"

#include "format/base/text.h"
#include "format/profile/frame_name.h"
#include "format/profile/heap.h"

static bool is_allocator(const struct profile *profile, const struct profile_function *function)
{
    static const char *const modules[] = {"libsprof-heap", "libjemalloc", "libtcmalloc", NULL};
    static const char *const names[] = {"operator new",
                                        "std::allocator",
                                        "std::__new_allocator",
                                        "__gnu_cxx::new_allocator",
                                        "std::__1::allocator",
                                        "std::__1::__libcpp_",
                                        "__rust_",
                                        "__rdl_",
                                        "__rg_",
                                        "__rustc::__",
                                        "alloc::alloc::",
                                        "<alloc::alloc::",
                                        "alloc::raw_vec::",
                                        "<alloc::raw_vec::",
                                        "std::alloc::",
                                        "<std::alloc::",
                                        "PyMem_",
                                        "_PyMem_",
                                        "PyObject_Malloc",
                                        "PyObject_Calloc",
                                        "PyObject_Realloc",
                                        "ruby_xmalloc",
                                        "ruby_xcalloc",
                                        "ruby_xrealloc",
                                        "objspace_x",
                                        NULL};
    const char *name = profile_text(profile, function->name);
    return text_starts_with_any(module_name(profile, function->module), modules) ||
           text_starts_with_any(name, names) ||
           (text_starts_with(name, "std::sys::") && strstr(name, "::alloc::"));
}

static uint32_t trim(struct profile *profile, uint32_t stack)
{
    for (; profile->stacks.items[stack].parent; stack = profile->stacks.items[stack].parent) {
        const struct profile_location location =
            profile->locations.items[profile->stacks.items[stack].location];
        const struct profile_frame *frames = profile_frames(profile, &location);
        size_t kept = location.frame_count;
        while (kept && is_allocator(profile, &profile->functions.items[frames[kept - 1].function]))
            kept--;
        if (kept == location.frame_count)
            break;
        if (!kept)
            continue;
        AUTO_FREE struct profile_frame *outer = xcopy(frames, kept * sizeof *frames);
        return profile_stack(
            profile, profile->stacks.items[stack].parent,
            profile_location(profile, location.module, location.file_offset, outer, kept));
    }
    return stack;
}

void trim_allocators(struct profile *profile)
{
    if (!profile_has_heap(profile))
        return;
    const size_t allocated = profile_value_with_role(profile, VALUE_ALLOCATED),
                 mapped = profile_value_with_role(profile, VALUE_MAPPED);
    CLEANUP(idmap_deinit) struct idmap trimmed = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        uint32_t *stack = &profile->samples.items[i].stack;
        if (!profile_values(profile, i)[allocated] && !profile_values(profile, i)[mapped])
            continue;
        if (!idmap_get(&trimmed, *stack))
            idmap_put(&trimmed, *stack, trim(profile, *stack));
        *stack = (uint32_t)idmap_get(&trimmed, *stack);
    }
}

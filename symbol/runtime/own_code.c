#include "symbol/runtime/own_code.h"

#include "format/base/text.h"
#include "format/event/language.h"
#include "format/profile/frame_name.h"
#include "symbol/runtime/runtime.h"

bool function_is_plumbing(const struct profile *profile, const struct profile_function *function)
{
    static const char *const libraries[] = {"libc.so", "libc-",  "libpthread",  "ld-", "libstdc++",
                                            "libc++",  "[vdso]", KERNEL_MODULE, NULL};
    static const char *const namespaces[] = {
        "std::", "__gthread", "core::", "alloc::", "__gnu_cxx::", NULL};
    const char *name = profile_text(profile, function->name);
    const char *bare = name + (name[0] == '<'); /* as in Rust's <T as U> */
    return function->kind == FUNCTION_MARKER ||
           text_starts_with_any(module_name(profile, function->module), libraries) ||
           text_starts_with_any(bare, namespaces) || is_runtime_wait_function(bare);
}

/* Unless nothing else is left. */
static void drop_schedulers(const struct profile *profile, u32_vec *functions, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < functions->count; i++)
        if (!is_scheduler_file(
                profile_text(profile, profile->functions.items[functions->items[i]].file)))
            functions->items[kept++] = functions->items[i];
    functions->count = kept > first ? kept : functions->count;
}

/* All of a script's waits pass through the same few native functions, and methods with no file. */
void stack_own_functions(const struct profile *profile, uint32_t stack, u32_vec *functions)
{
    const size_t first = functions->count;
    bool has_script = false;
    uint32_t id = 0;
    for (; stack; stack = profile->stacks.items[stack].parent) {
        const struct profile_location *location =
            &profile->locations.items[profile->stacks.items[stack].location];
        for (size_t i = location->frame_count; i-- > 0;) {
            id = profile_frames(profile, location)[i].function;
            const struct profile_function *function = &profile->functions.items[id];
            if (strcmp(module_name(profile, function->module), language_of_variables.module) == 0)
                continue;
            const bool is_script =
                function->kind == FUNCTION_SCRIPT && *profile_text(profile, function->file);
            functions->count = is_script && !has_script ? first : functions->count;
            has_script |= is_script;
            if (is_script || (!has_script && !function_is_plumbing(profile, function)))
                VEC_PUSH(functions, id);
        }
    }
    if (has_script)
        drop_schedulers(profile, functions, first);
    if (functions->count == first && id)
        VEC_PUSH(functions, id);
}

uint32_t stack_own_function(const struct profile *profile, uint32_t stack)
{
    AUTO_VEC u32_vec functions = {0};
    stack_own_functions(profile, stack, &functions);
    return functions.count ? functions.items[0] : 0;
}

#include "report/query/waits/tasks.h"

#include "format/base/text.h"
#include "format/event/wait_keys.h"
#include "format/profile/attributes.h"
#include "symbol/runtime/runtime.h"

static const char *module_path(const struct profile *profile,
                               const struct profile_function *function)
{
    return profile_text(profile, profile->modules.items[function->module].path);
}

/* A loop's wait goes through the selectors, which a program may also use by itself. */
static bool idles_below(const struct profile *profile, const struct profile_function *function,
                        bool idles_above)
{
    const char *file = profile_text(profile, function->file);
    if (function->kind != FUNCTION_SCRIPT)
        return idles_above || is_runtime_idle_function(profile_text(profile, function->name)) ||
               is_scheduler_file(module_path(profile, function));
    return is_scheduler_file(file) || (idles_above && text_ends_with(file, "/selectors.py"));
}

bool *find_idle_loop_stacks(const struct profile *profile)
{
    AUTO_FREE uint8_t *known = NEW_ARRAY(uint8_t, 2 * profile->functions.count);
    bool *idles = NEW_ARRAY(bool, profile->stacks.count);
    for (size_t i = 1; i < profile->stacks.count; i++) {
        const struct profile_location *location =
            &profile->locations.items[profile->stacks.items[i].location];
        idles[i] = idles[profile->stacks.items[i].parent];
        for (size_t n = 0; n < location->frame_count; n++) {
            const uint32_t function = profile_frames(profile, location)[n].function;
            uint8_t *answer = &known[2 * (size_t)function + idles[i]];
            if (!*answer)
                *answer = 1 + idles_below(profile, &profile->functions.items[function], idles[i]);
            idles[i] = *answer - 1;
        }
    }
    return idles;
}

/* Go's compiler puts a function of its own between a go statement and what that calls. */
static bool only_starts(const char *name)
{
    return strstr(name, ".gowrap") || strstr(name, "\u00b7dwrap\u00b7");
}

static const struct profile_function *first_function(const struct profile *profile, uint32_t stack)
{
    AUTO_VEC VEC(const struct profile_function *) calls = {0};
    for (; stack; stack = profile->stacks.items[stack].parent) {
        const struct profile_location *location =
            &profile->locations.items[profile->stacks.items[stack].location];
        for (size_t n = location->frame_count; n-- > 0;)
            VEC_PUSH(&calls,
                     &profile->functions.items[profile_frames(profile, location)[n].function]);
    }
    if (!calls.count)
        return NULL;
    const struct profile_function *root = VEC_LAST(&calls);
    const bool is_greenlet = is_scheduler_file(module_path(profile, root));
    if (!is_greenlet && !is_runtime_entry_function(profile_text(profile, root->name)))
        return NULL;
    for (size_t i = calls.count - 1; i-- > 0;)
        if (is_greenlet ? calls.items[i]->kind == FUNCTION_SCRIPT
                        : !only_starts(profile_text(profile, calls.items[i]->name)))
            return calls.items[i];
    return NULL;
}

char *task_title(const struct profile *profile, size_t sample)
{
    const struct profile_attribute *name =
        profile_find_attribute(profile, profile_attributes_of(profile, sample), TASK_KEY);
    if (name)
        return xstrdup(profile_text(profile, name->text));
    const struct profile_function *first =
        first_function(profile, profile->samples.items[sample].stack);
    return xstrdup(first ? profile_text(profile, first->name) : NO_TASK_NAME);
}

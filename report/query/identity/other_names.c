#include "report/query/identity/other_names.h"

#include "format/base/text.h"
#include "format/profile/frame_name.h"
#include "report/query/identity/jit_names.h"

#define SYMBOL_PREFIX_LENGTH 4

/*
 * A mangled symbol holds its parameters' types, and a clone's holds words like "const". A pattern
 * for names must not catch those, so it has to spell out how the symbol begins.
 */
static bool symbol_matches(const struct pattern *pattern, const char *symbol, const char *name)
{
    if (!*symbol || text_ends_with(name, symbol) || !pattern_matches(pattern, symbol))
        return false;
    if (!text_starts_with(symbol, "_Z") && !text_starts_with(symbol, "_R") && !strstr(symbol, name))
        return true;
    AUTO_FREE char *prefix = xstrndup(symbol, SYMBOL_PREFIX_LENGTH);
    return !pattern_matches(pattern, symbol + 1) && !pattern_matches(pattern, prefix);
}

bool other_names_match(const struct pattern *pattern, const struct profile *profile,
                       const struct profile_function *function)
{
    if (!pattern->is_set)
        return false;
    if (symbol_matches(pattern, profile_text(profile, function->system_name),
                       profile_text(profile, function->name)))
        return true;
    /* A built-in that only its interpreter's tables name, as "re.Pattern.sub", is "sub" too. */
    const char *dot = strrchr(profile_text(profile, function->name), '.');
    if (dot && function->kind == FUNCTION_NATIVE && function->role == ROLE_WORK &&
        !function->system_name && pattern_matches(pattern, dot + 1))
        return true;
    if (perf_map_name_matches(pattern, profile, function))
        return true;
    if (!function->title.name && !function->title.place)
        return false;
    AUTO_BUF struct buf name = {0};
    add_untitled_name(&name, profile, function);
    if (pattern_matches(pattern, buf_text(&name)) ||
        (function->title.place &&
         pattern_matches(pattern, profile_text(profile, function->title.place))))
        return true;
    /* Likewise, it has to reach from the name into the title: "Order" is no call of put(Order). */
    const size_t own_length = strlen(profile_text(profile, function->name));
    name.size = 0;
    add_function_name(&name, profile, function);
    return pattern_matches(pattern, buf_text(&name)) &&
           !pattern_matches(pattern, buf_text(&name) + MIN(own_length, name.size));
}

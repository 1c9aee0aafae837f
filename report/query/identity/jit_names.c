#include "report/query/identity/jit_names.h"

#include "format/base/text.h"
#include "format/event/language.h"
#include "format/profile/frame_name.h"

/* The map has the packages of the parameters' types, and may have a space after each comma. */
static bool is_java_name(const char *signature, const char *name)
{
    const char *open = strchr(name, '('),
               *start = open ? memrchr(name, ' ', (size_t)(open - name)) : NULL;
    if (!start)
        return false;
    AUTO_BUF struct buf plain = {0};
    buf_add(&plain, start + 1, (size_t)(open - start));
    for (size_t type_start = plain.size; *++open && open[-1] != ')';) {
        if (*open == '.' || *open == ' ')
            plain.size = type_start;
        else
            buf_add_text(&plain, *open == ',' ? ", " : (char[]){*open, 0});
        type_start = *open == ',' ? plain.size : type_start;
    }
    return strcmp(buf_text(&plain), signature) == 0;
}

/* A kind and a mark for the tier come before the name, and the script, line and column after it. */
static bool is_javascript_name(const struct profile *profile,
                               const struct profile_function *function, const char *name)
{
    const char *own = profile_text(profile, function->name), *colon = strchr(name, ':');
    AUTO_FREE char *place =
        xasprintf("%s:%u:", profile_text(profile, function->file), function->start_line);
    if (!colon || !strstr(colon, place))
        return false;
    const char *start = colon + 1 + strspn(colon + 1, "~^+*'");
    AUTO_FREE char *given = xstrndup(start, strcspn(start, " "));
    return *given ? text_ends_with(own, given) || strstr(own, " ") : text_starts_with(own, "<");
}

static const struct language *language_of(const struct profile *profile,
                                          const struct profile_function *function)
{
    return function->kind == FUNCTION_SCRIPT
               ? language_by_module(module_name(profile, function->module))
               : NULL;
}

bool is_perf_map_name(const struct profile *profile, const struct profile_function *function,
                      const char *name)
{
    const struct language *language = language_of(profile, function);
    if (language == &language_java)
        return is_java_name(profile_text(profile, function->declaration.variant), name);
    return language == &language_javascript && is_javascript_name(profile, function, name);
}

bool perf_map_name_matches(const struct pattern *pattern, const struct profile *profile,
                           const struct profile_function *function)
{
    const struct language *language = language_of(profile, function);
    const char *name = profile_text(profile, function->name);
    AUTO_BUF struct buf whole = {0};
    if (language == &language_java)
        buf_add_text(&whole, profile_text(profile, function->declaration.variant));
    else if (language == &language_javascript)
        buf_printf(&whole, "%s %s:%u", name, profile_text(profile, function->file),
                   function->start_line);
    return whole.size > strlen(name) && pattern_matches(pattern, buf_text(&whole)) &&
           !pattern_matches(pattern, buf_text(&whole) + strlen(name));
}

#include "format/profile/frame_name.h"

#include "format/base/path.h"
#include "format/base/text.h"
#include "format/event/language.h"

static const char *titled_name(const struct profile *profile,
                               const struct profile_function *function)
{
    return profile_text(profile, function->title.name ? function->title.name : function->name);
}

static bool shows_file(const struct profile *profile, const struct profile_function *function)
{
    if (function->kind != FUNCTION_SCRIPT || !function->file)
        return false;
    const struct language *language = language_by_module(module_name(profile, function->module));
    return !language || !language->names_tell_file;
}

static void add_name(struct buf *out, const struct profile *profile,
                     const struct profile_function *function, const char *name, uint32_t place)
{
    buf_add_text(out, name);
    if (function->kind == FUNCTION_KERNEL)
        buf_add_text(out, KERNEL_SUFFIX);
    else if (place)
        buf_printf(out, " (%s)", profile_text(profile, place));
    else if (shows_file(profile, function))
        buf_printf(out, " (%s)", path_base(profile_text(profile, function->file)));
}

void add_function_name(struct buf *out, const struct profile *profile,
                       const struct profile_function *function)
{
    add_name(out, profile, function, titled_name(profile, function), function->title.place);
}

void add_untitled_name(struct buf *out, const struct profile *profile,
                       const struct profile_function *function)
{
    add_name(out, profile, function, profile_text(profile, function->name), 0);
}

/* The file of a line, with as many of its folders as the function's place has. */
static const char *file_of_line(const char *path, const char *place)
{
    const char *start = path_base(path);
    for (const char *slash = place; (slash = strchr(slash, '/')) && start > path; slash++)
        for (start--; start > path && start[-1] != '/';)
            start--;
    return start;
}

void add_frame_name(struct buf *out, const struct profile *profile, struct profile_frame frame,
                    unsigned style)
{
    const struct profile_function *function = &profile->functions.items[frame.function];
    const bool needs_place = !(style & NAME_BESIDE_MODULE) || !function->title.module_suffices;
    const uint32_t place = needs_place ? function->title.place : 0;
    if (!(style & NAME_WITH_LINE) || !frame.line || !function->file) {
        add_name(out, profile, function, titled_name(profile, function), place);
        return;
    }
    buf_printf(out, "%s%s (%s:%u)", titled_name(profile, function),
               function->kind == FUNCTION_KERNEL ? KERNEL_SUFFIX : "",
               file_of_line(profile_text(profile, function->file), profile_text(profile, place)),
               frame.line);
}

const char *module_name(const struct profile *profile, uint32_t module)
{
    return path_base(profile_text(profile, profile->modules.items[module].path));
}

static bool names_a_script(const char *name)
{
    const char *file = strrchr(name, '(');
    return file && text_ends_with(file, ")") && mentions_script_file(file);
}

struct profile_function function_from_name(struct profile *profile, const char *name)
{
    size_t length = strlen(name);
    enum function_kind kind = FUNCTION_NATIVE;
    if (length > strlen(KERNEL_SUFFIX) && text_ends_with(name, KERNEL_SUFFIX)) {
        kind = FUNCTION_KERNEL;
        length -= strlen(KERNEL_SUFFIX);
    } else if (text_ends_with(name, "_[j]")) {
        kind = FUNCTION_JIT;
    } else if (name[0] == '[' && text_ends_with(name, "]")) {
        kind = FUNCTION_MARKER;
    } else if (names_a_script(name)) {
        kind = FUNCTION_SCRIPT;
    }
    return (struct profile_function){.name = strtab_intern_bytes(&profile->strings, name, length),
                                     .kind = kind};
}

char *thread_title(const struct profile *profile, const struct profile_thread *thread)
{
    if (!thread->tid)
        return xstrdup(thread->name ? profile_text(profile, thread->name) : "all");
    return xasprintf("%s (tid %u)",
                     thread->name ? profile_text(profile, thread->name) : UNKNOWN_FRAME,
                     thread->tid);
}

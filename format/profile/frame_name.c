#include "format/profile/frame_name.h"

#include "format/base/path.h"
#include "format/base/text.h"
#include "format/event/language.h"

void add_function_name(struct buf *out, const struct profile *profile,
                       const struct profile_function *function)
{
    buf_add_text(out, profile_text(profile, function->name));
    if (function->kind == FUNCTION_KERNEL)
        buf_add_text(out, KERNEL_SUFFIX);
    else if (function->kind == FUNCTION_SCRIPT && function->file)
        buf_printf(out, " (%s)", path_base(profile_text(profile, function->file)));
}

void add_frame_name(struct buf *out, const struct profile *profile, struct profile_frame frame,
                    bool with_line)
{
    const struct profile_function *function = &profile->functions.items[frame.function];
    const bool shows_line = with_line && frame.line && function->file;
    if (shows_line && function->kind == FUNCTION_SCRIPT)
        buf_add_text(out, profile_text(profile, function->name));
    else
        add_function_name(out, profile, function);
    if (shows_line)
        buf_printf(out, " (%s:%u)", path_base(profile_text(profile, function->file)), frame.line);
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

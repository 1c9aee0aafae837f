#include "format/frame_name.h"

#include "format/base/text.h"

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

#include "report/query/find_function.h"

#include "format/base/spelling.h"
#include "format/base/text.h"
#include "format/profile/frame_name.h"
#include "report/query/costs.h"
#include "report/query/short_name.h"

#define MAX_SUGGESTIONS 6

enum closeness {
    WHOLE_NAME,
    ALL_BUT_FILE,
    LAST_PART,
    NEAR,
    UNLIKE,
};

static bool ends_in_part(const char *text, const char *part)
{
    const size_t before = strlen(text) - strlen(part);
    return text_ends_with(text, part) && (before == 0 || strchr(":./#", text[before - 1]));
}

static enum closeness closeness_of(const struct calltree *tree, const struct frame_name *frame_name,
                                   const char *name)
{
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%s@%s", frame_name->text, module_name(tree->profile, frame_name->module));
    if (strcmp(frame_name->text, name) == 0 || strcmp(buf_text(&text), name) == 0)
        return WHOLE_NAME;
    text.size = 0;
    const struct profile_function *function =
        &tree->profile->functions.items[frame_name->frame.function];
    if (function->kind == FUNCTION_SCRIPT)
        buf_add_text(&text, profile_text(tree->profile, function->name));
    else
        add_short_name(&text, frame_name->text, "");
    if (strcmp(profile_text(tree->profile, function->name), name) == 0)
        return ALL_BUT_FILE;
    if (function->kind == FUNCTION_SCRIPT && text_starts_with(buf_text(&text), "block "))
        return strcasestr(buf_text(&text), name) ? NEAR : UNLIKE; /* it is not its method */
    text.size -= text_ends_with(buf_text(&text), KERNEL_SUFFIX) ? strlen(KERNEL_SUFFIX) : 0;
    text.size -= text_ends_with(buf_text(&text), "::") ? strlen("::") : 0;
    const char *plain = buf_text(&text);
    if (ends_in_part(plain, name) || ends_in_part(frame_name->text, name))
        return LAST_PART;
    const char *last = plain + text.size;
    while (last > plain && !strchr(":./#", last[-1]))
        last--;
    struct spelling spelling = spelling_begin(name);
    spelling_consider(&spelling, plain);
    spelling_consider(&spelling, last);
    return spelling.best || strcasestr(plain, name) ? NEAR : UNLIKE;
}

struct error *find_function(const struct calltree *tree, const char *name, uint32_t *frame_name)
{
    AUTO_VEC cost_vec costs = {0};
    costs_by_frame_name(tree, &costs);
    costs_sort(tree, ORDER_TOTAL, &costs);
    enum closeness best = UNLIKE;
    AUTO_VEC u32_vec closest = {0};
    for (size_t i = 0; i < costs.count && best != WHOLE_NAME && *name; i++) {
        const enum closeness closeness =
            closeness_of(tree, &tree->frame_names.items[costs.items[i].frame_name], name);
        closest.count = closeness < best ? 0 : closest.count;
        best = MIN(best, closeness);
        if (closeness == best && best != UNLIKE)
            VEC_PUSH(&closest, costs.items[i].frame_name);
    }
    if (best == WHOLE_NAME || (best <= LAST_PART && closest.count == 1)) {
        *frame_name = closest.items[0];
        return NULL;
    }
    AUTO_BUF struct buf list = {0};
    for (size_t i = 0; i < MIN(closest.count, (size_t)MAX_SUGGESTIONS); i++)
        buf_printf(&list, i ? ", '%.300s'" : "'%.300s'",
                   tree->frame_names.items[closest.items[i]].text);
    if (best <= LAST_PART)
        return error_new("'%s' could be any of %s%s", name, buf_text(&list),
                         closest.count > MAX_SUGGESTIONS ? " and more" : "");
    return best == NEAR
               ? error_new("no function '%s' has samples; did you mean %s?", name, buf_text(&list))
               : error_new(
                     "no function '%s' has samples; 'sprof report --top 0' lists those that do",
                     name);
}

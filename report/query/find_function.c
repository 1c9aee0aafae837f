#include "report/query/find_function.h"

#include "format/base/spelling.h"
#include "format/base/text.h"
#include "format/profile/frame_name.h"
#include "report/query/costs.h"
#include "report/query/identity/jit_names.h"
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
    return text_ends_with(text, part) && (before == 0 || strchr(":./#\\", text[before - 1]));
}

static const struct profile_function *function_of(const struct calltree *tree, uint32_t frame_name)
{
    return &tree->profile->functions.items[tree->frame_names.items[frame_name].frame.function];
}

static bool is_whole_name(const char *text, const char *module, const char *name)
{
    const size_t length = strlen(text);
    return strncmp(name, text, length) == 0 &&
           (!name[length] || (name[length] == '@' && strcmp(name + length + 1, module) == 0));
}

static enum closeness closeness_of_other_names(const struct profile *profile,
                                               const struct profile_function *function,
                                               const char *name)
{
    if (is_perf_map_name(profile, function, name))
        return WHOLE_NAME;
    if (function->title.name || function->title.place) {
        const char *module = module_name(profile, function->module);
        AUTO_BUF struct buf titled = {0};
        AUTO_BUF struct buf untitled = {0};
        add_function_name(&titled, profile, function);
        add_untitled_name(&untitled, profile, function);
        if (is_whole_name(buf_text(&titled), module, name) ||
            is_whole_name(buf_text(&untitled), module, name))
            return WHOLE_NAME;
    }
    return is_whole_name(profile_text(profile, function->system_name),
                         module_name(profile, function->module), name)
               ? LAST_PART
               : UNLIKE;
}

/* By frame name. Its copies and parts each have a symbol of their own. */
static enum closeness *find_other_names(const struct calltree *tree, const char *name)
{
    const struct profile *profile = tree->profile;
    enum closeness *closest = NEW_ARRAY(enum closeness, tree->frame_names.count);
    for (size_t i = 0; i < tree->frame_names.count; i++)
        closest[i] = UNLIKE;
    AUTO_FREE bool *is_tried = NEW_ARRAY(bool, profile->functions.count);
    for (size_t i = 1; i < profile->frames.count && tree->key == KEY_FUNCTION; i++) {
        const uint32_t function = profile->frames.items[i].function,
                       frame_name = tree->frame_name_of_frame[i];
        if (!frame_name || is_tried[function])
            continue;
        is_tried[function] = true;
        const enum closeness closeness =
            closeness_of_other_names(profile, &profile->functions.items[function], name);
        closest[frame_name] = MIN(closest[frame_name], closeness);
    }
    return closest;
}

static enum closeness closeness_of(const struct calltree *tree, uint32_t id, const char *name)
{
    const struct frame_name *frame_name = &tree->frame_names.items[id];
    if (is_whole_name(frame_name->text, module_name(tree->profile, frame_name->module), name))
        return WHOLE_NAME;
    const struct profile_function *function = function_of(tree, id);
    const char *own_name = profile_text(tree->profile, function->name);
    const bool is_titled =
        tree->key == KEY_FUNCTION && (function->title.name || function->title.place);
    const char *untitled = is_titled ? own_name : frame_name->text;
    AUTO_BUF struct buf text = {0};
    if (function->kind == FUNCTION_SCRIPT)
        buf_add_text(&text, own_name);
    else
        add_short_name(&text, untitled, "");
    if (strcmp(own_name, name) == 0)
        return ALL_BUT_FILE;
    if (function->kind == FUNCTION_SCRIPT && text_starts_with(buf_text(&text), "block "))
        return strcasestr(buf_text(&text), name) ? NEAR : UNLIKE; /* it is not its method */
    text.size -= text_ends_with(buf_text(&text), KERNEL_SUFFIX) ? strlen(KERNEL_SUFFIX) : 0;
    text.size -= text_ends_with(buf_text(&text), "::") ? strlen("::") : 0;
    const char *plain = buf_text(&text);
    if (ends_in_part(plain, name) || ends_in_part(untitled, name) ||
        ends_in_part(frame_name->text, name))
        return LAST_PART;
    const char *last = plain + text.size;
    while (last > plain && !strchr(":./#\\", last[-1]))
        last--;
    struct spelling spelling = spelling_begin(name);
    spelling_consider(&spelling, plain);
    spelling_consider(&spelling, last);
    return spelling.best || strcasestr(plain, name) ? NEAR : UNLIKE;
}

static bool share_module(const struct calltree *tree, uint32_t a, uint32_t b)
{
    const struct profile_module *modules = tree->profile->modules.items;
    return modules[tree->frame_names.items[a].module].path ==
           modules[tree->frame_names.items[b].module].path;
}

/* Whether only their titles tell them apart. */
static bool are_namesakes(const struct calltree *tree, const u32_vec *frame_names)
{
    AUTO_BUF struct buf first = {0};
    AUTO_BUF struct buf other = {0};
    add_untitled_name(&first, tree->profile, function_of(tree, frame_names->items[0]));
    for (size_t i = 1; i < frame_names->count; i++) {
        other.size = 0;
        add_untitled_name(&other, tree->profile, function_of(tree, frame_names->items[i]));
        if (tree->key != KEY_FUNCTION || strcmp(buf_text(&first), buf_text(&other)) != 0 ||
            !share_module(tree, frame_names->items[0], frame_names->items[i]))
            return false;
    }
    return true;
}

struct error *find_functions(const struct calltree *tree, const char *name, u32_vec *frame_names)
{
    AUTO_VEC cost_vec costs = {0};
    costs_by_frame_name(tree, &costs);
    costs_sort(tree, ORDER_TOTAL, &costs);
    AUTO_FREE enum closeness *by_other_names = find_other_names(tree, name);
    enum closeness best = UNLIKE;
    AUTO_VEC u32_vec closest = {0};
    for (size_t i = 0; i < costs.count && *name; i++) {
        const uint32_t frame_name = costs.items[i].frame_name;
        const enum closeness by_text = closeness_of(tree, frame_name, name),
                             closeness = MIN(by_text, by_other_names[frame_name]);
        closest.count = closeness < best ? 0 : closest.count;
        best = MIN(best, closeness);
        if (closeness == best && best != UNLIKE)
            VEC_PUSH(&closest, frame_name);
    }
    if (best == WHOLE_NAME || (best <= LAST_PART && are_namesakes(tree, &closest))) {
        VEC_FOR (each, &closest)
            if (share_module(tree, closest.items[0], *each))
                VEC_PUSH(frame_names, *each);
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

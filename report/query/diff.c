#include "report/query/diff.h"

#include "format/base/path.h"
#include "format/event/event.h"
#include "format/profile/frame_name.h"
#include "format/profile/values.h"
#include "report/query/identity/counterparts.h"
#include "report/query/identity/namesakes.h"
#include "report/query/merge.h"

/* Two binaries may have one build ID. Older profiles have no digests to tell them apart. */
static const struct profile_module *same_build(const struct profile *profile,
                                               const struct profile *paired,
                                               const struct profile_module *wanted)
{
    const char *build_id = profile_text(paired, wanted->build_id);
    VEC_FOR (module, &profile->modules)
        if (*build_id && strcmp(profile_text(profile, module->build_id), build_id) == 0 &&
            !digests_conflict(&module->digests, &wanted->digests))
            return module;
    return NULL;
}

/* An offset means the same only within one build, whatever that is called. The rest go together. */
static void match_unnamed(struct profile *paired, const struct profile *before,
                          const struct profile *after)
{
    VEC_FOR (function, &paired->functions) {
        const char *offset = strrchr(profile_text(paired, function->name), '+');
        if (function->kind != FUNCTION_UNNAMED || !offset)
            continue;
        const struct profile_module *module = &paired->modules.items[function->module];
        const struct profile_module *same =
            same_build(before, paired, module) ? same_build(after, paired, module) : NULL;
        AUTO_FREE char *name =
            same ? xasprintf("%s%s", path_base(profile_text(after, same->path)), offset)
                 : xasprintf("[unnamed in %s]", module_name(paired, function->module));
        function->name = profile_string(paired, name);
    }
}

struct error *diff_init(struct diff *diff, struct profile *before, const struct profile *after)
{
    const struct profile *const sides[] = {[VALUE_BEFORE] = before, [VALUE_AFTER] = after};
    const char *names[2];
    *diff = (struct diff){0};
    profile_init(&diff->paired, false);
    for (size_t side = 0; side < 2; side++) {
        const struct value_type *type = &sides[side]->value_types[sides[side]->default_value];
        names[side] = profile_text(sides[side], type->name);
        profile_add_value_type(&diff->paired, side ? "after" : "before",
                               profile_text(sides[side], type->unit), VALUE_OTHER);
        diff->periods[side] = profile_period_of(sides[side], sides[side]->default_value);
    }
    if (strcmp(names[0], names[1]) != 0 ||
        diff->paired.value_types[0].unit != diff->paired.value_types[1].unit)
        return error_new(
            "one profile measures '%s' and the other '%s'; choose what both have with --value",
            names[0], names[1]);
    diff->paired.default_value = VALUE_AFTER;
    diff->is_of_heap = profile_value_is_of_heap(after, after->default_value);
    file_labels_fit(&diff->files, before);
    file_labels_fit(&diff->files, after);
    adopt_declarations(before, after, SAME_PROGRAM);
    for (size_t side = 0; side < 2; side++)
        profile_merge_as(&diff->paired, sides[side], side);
    match_unnamed(&diff->paired, before, after);
    profile_tell_apart(&diff->paired);
    return NULL;
}

void diff_deinit(struct diff *diff)
{
    profile_deinit(&diff->paired);
    file_labels_deinit(&diff->files);
}

/* A count of samples varies by its square root. One period is added, for counts near zero. */
bool diff_is_noise(const struct diff *diff, int64_t before, int64_t after)
{
    const double early = (double)diff->periods[VALUE_BEFORE],
                 late = (double)diff->periods[VALUE_AFTER];
    const double change = (double)after - (double)before;
    const double coarser = MAX(early, late), mean = ((double)before + (double)after) / 2;
    return change * change <= 4 * (mean * (early + late) + coarser * coarser);
}

void diff_join(const cost_vec *before, const cost_vec *after, change_vec *changes)
{
    CLEANUP(idmap_deinit) struct idmap numbers = {0};
    changes->count = 0;
    VEC_FOR (cost, after) {
        VEC_PUSH(changes, {.frame_name = cost->frame_name, .after = *cost});
        if (before->count)
            idmap_put(&numbers, cost->frame_name, changes->count);
    }
    VEC_FOR (cost, before) {
        const size_t number = idmap_get(&numbers, cost->frame_name);
        if (number)
            changes->items[number - 1].before = *cost;
        else
            VEC_PUSH(changes, {.frame_name = cost->frame_name, .before = *cost});
    }
}

static int64_t distance(int64_t a, int64_t b)
{
    return value_subtract(MAX(a, b), MIN(a, b));
}

void diff_sort(const struct calltree *tree, enum cost_order order, change_vec *changes)
{
    AUTO_VEC cost_vec sizes = {0};
    AUTO_FREE struct change *by_frame_name = NEW_ARRAY(struct change, tree->frame_names.count);
    VEC_FOR (change, changes) {
        VEC_PUSH(&sizes, {change->frame_name, distance(change->before.self, change->after.self),
                          distance(change->before.total, change->after.total)});
        by_frame_name[change->frame_name] = *change;
    }
    costs_sort(tree, order, &sizes);
    for (size_t i = 0; i < sizes.count; i++)
        changes->items[i] = by_frame_name[sizes.items[i].frame_name];
}

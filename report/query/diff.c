#include "report/query/diff.h"

#include <math.h>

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

/* Turns one side's sums into means, and returns the spread of its totals. */
static struct spread take_means(struct profile *paired, size_t side, size_t runs)
{
    AUTO_FREE double *totals = NEW_ARRAY(double, MAX_RUNS + 1);
    int64_t carried = 0;
    for (size_t i = 0; i < paired->samples.count && runs > 1; i++) {
        int64_t *value = &paired->values.items[i * paired->value_count + side];
        totals[profile_run_of(paired, i)] += (double)*value;
        carried = value_add(carried, *value);
        *value = carried / (int64_t)runs;
        carried %= (int64_t)runs;
    }
    struct spread spread = {.runs = (double)runs};
    for (size_t run = 0; run <= MAX_RUNS; run++)
        spread_add(&spread, totals[run]);
    return spread;
}

static void take_runs(struct diff *diff, const struct profile *const *sides)
{
    struct spread totals[2];
    for (size_t side = 0; side < 2; side++) {
        diff->runs[side] = profile_run_count(sides[side]);
        diff->wall[side] = spread_of_time(sides[side], QUALITY_WALL_TIME);
        diff->cpu[side] = spread_of_time(sides[side], QUALITY_CPU_TIME);
        totals[side] = take_means(&diff->paired, side, diff->runs[side]);
    }
    const double mean = (totals[0].sum / totals[0].runs + totals[1].sum / totals[1].runs) / 2;
    if (diff_has_runs(diff) && mean > 0)
        diff->margin = spread_margin(totals[0], totals[1]) / mean;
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
    diff->paired.own_code = after->own_code;
    diff->is_of_heap = profile_value_is_of_heap(after, after->default_value);
    file_labels_fit(&diff->files, before);
    file_labels_fit(&diff->files, after);
    adopt_declarations(before, after, SAME_PROGRAM);
    for (size_t side = 0; side < 2; side++)
        profile_merge_as(&diff->paired, sides[side], side);
    take_runs(diff, sides);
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
static double sampling_margin(const struct diff *diff, int64_t before, int64_t after)
{
    const double early = (double)diff->periods[VALUE_BEFORE] /
                         (double)MAX(diff->runs[VALUE_BEFORE], (size_t)1),
                 late = (double)diff->periods[VALUE_AFTER] /
                        (double)MAX(diff->runs[VALUE_AFTER], (size_t)1);
    const double coarser = MAX(early, late), mean = ((double)before + (double)after) / 2;
    return 2 * sqrt(mean * (early + late) + coarser * coarser);
}

/* The spread holds the noise of sampling too. But runs may agree by chance, in whole samples. */
static double least_margin(const struct diff *diff)
{
    return (double)MAX(diff->periods[VALUE_BEFORE], diff->periods[VALUE_AFTER]) /
           sqrt((double)MIN(diff->runs[VALUE_BEFORE], diff->runs[VALUE_AFTER]));
}

double diff_total_margin(const struct diff *diff, int64_t before, int64_t after)
{
    return diff_has_runs(diff)
               ? fmax(diff->margin * ((double)before + (double)after) / 2, least_margin(diff))
               : sampling_margin(diff, before, after);
}

bool diff_total_is_noise(const struct diff *diff, int64_t before, int64_t after)
{
    return fabs((double)after - (double)before) <= diff_total_margin(diff, before, after);
}

bool diff_is_noise(const struct diff *diff, int64_t before, int64_t after)
{
    const double change = fabs((double)after - (double)before);
    return change <= sampling_margin(diff, before, after) ||
           change <= diff->margin * ((double)before + (double)after) / 2;
}

/* By frame name, the spreads of self and total in turn. For the caller to free. */
static struct spread *spreads_of_side(const struct diff *diff, struct calltree *tree, size_t side)
{
    const size_t runs = diff->runs[side];
    struct spread *spreads = NEW_ARRAY(struct spread, 2 * tree->frame_names.count);
    for (size_t i = 0; i < 2 * tree->frame_names.count; i++)
        spreads[i].runs = (double)runs;
    for (size_t run = 1; run <= runs; run++) {
        AUTO_FREE char *choice = xasprintf(RUN_KEY "=%zu", run);
        const char *choices[] = {choice};
        CLEANUP(selector_deinit) struct selector selector = {0};
        error_destroy(selector_init(&selector, &diff->paired,
                                    &(struct selection){.labels = {choices, 1, 1}}));
        calltree_weigh(tree, side, &selector);
        AUTO_VEC cost_vec costs = {0};
        costs_by_frame_name(tree, &costs);
        VEC_FOR (cost, &costs) {
            struct spread *pair = &spreads[2 * (size_t)cost->frame_name];
            spread_add(&pair[0], (double)cost->self * (double)runs);
            spread_add(&pair[1], (double)cost->total * (double)runs);
        }
    }
    return spreads;
}

void diff_find_margins(const struct diff *diff, struct calltree *tree, change_vec *changes)
{
    if (!diff_has_runs(diff))
        return;
    AUTO_FREE struct spread *before = spreads_of_side(diff, tree, VALUE_BEFORE);
    AUTO_FREE struct spread *after = spreads_of_side(diff, tree, VALUE_AFTER);
    VEC_FOR (change, changes) {
        const size_t at = 2 * (size_t)change->frame_name;
        change->self_margin = fmax(spread_margin(before[at], after[at]), least_margin(diff));
        change->total_margin =
            fmax(spread_margin(before[at + 1], after[at + 1]), least_margin(diff));
    }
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

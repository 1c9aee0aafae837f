#include "report/text/diff_report.h"

#include <math.h>
#include <stdio.h>

#include "format/base/units.h"
#include "format/event/source.h"
#include "format/profile/values.h"
#include "report/text/value_text.h"

#define DEAR_PART 20

static double in_shown_units(const struct diff *diff, int64_t amount)
{
    return (double)amount / (profile_value_is_time(&diff->paired, VALUE_AFTER)
                                 ? 1e6
                                 : (double)profile_value_scale(&diff->paired, VALUE_AFTER));
}

static struct short_text format_amount(const struct diff *diff, double amount, bool with_sign,
                                       const char *mark)
{
    const struct profile *paired = &diff->paired;
    struct short_text text;
    if (diff->is_of_heap &&
        strcmp(profile_text(paired, paired->value_types[VALUE_AFTER].unit), UNIT_OF_SIZE) == 0) {
        snprintf(text.text, sizeof text.text, "%s%.20s%s",
                 amount < 0  ? "-"
                 : with_sign ? "+"
                             : "",
                 format_size((uint64_t)fabs(amount)).text, mark);
        return text;
    }
    const bool is_time = profile_value_is_time(&diff->paired, VALUE_AFTER);
    const int decimals = profile_value_scale(&diff->paired, VALUE_AFTER) > 1
                             ? 2
                             : is_time && amount > -1e4 && amount < 1e4;
    snprintf(text.text, sizeof text.text, with_sign ? "%+.*f%s%s" : "%.*f%s%s", decimals, amount,
             is_time ? " ms" : "", mark);
    return text;
}

static struct short_text format_cost(const struct diff *diff, int64_t amount)
{
    return format_amount(diff, in_shown_units(diff, amount), false, "");
}

struct short_text format_change(const struct diff *diff, int64_t before, int64_t after)
{
    return format_amount(diff, in_shown_units(diff, after) - in_shown_units(diff, before), true,
                         diff_is_noise(diff, before, after) ? "~" : " ");
}

/* "-12% ±3%" */
static struct short_text format_growth(double before, double after, double margin)
{
    struct short_text text = {"new"};
    if (before > 0)
        snprintf(text.text, sizeof text.text, "%+.0f%% \u00b1%.0f%%",
                 fmin(100 * (after - before) / before, 1e6),
                 fmin(ceil(100 * margin / before), 1e6));
    return text;
}

char *diff_totals_text(const struct diff *diff, int64_t before, int64_t after)
{
    const double change = in_shown_units(diff, after) - in_shown_units(diff, before);
    const double margin = diff_total_margin(diff, before, after);
    AUTO_FREE char *share =
        !before ? xstrdup("")
        : diff_has_runs(diff)
            ? xasprintf(" (%s)", format_growth((double)before, (double)after, margin).text)
            : xasprintf(" (%+.1f%%)", 100 * change / in_shown_units(diff, before));
    return xasprintf("Total: %s before, %s after: %s%s%s", format_cost(diff, before).text,
                     format_cost(diff, after).text, format_amount(diff, change, true, "").text,
                     share, diff_total_is_noise(diff, before, after) ? ", within noise" : "");
}

/* Initialises the tree. */
static void compare(const struct diff *diff, const struct text_options *options,
                    struct calltree *tree, change_vec *changes)
{
    calltree_init(tree, &diff->paired,
                  &(struct calltree_options){
                      .key = options->key, .file_labels = &diff->files, .ignores_modules = true});
    cost_vec sides[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        calltree_weigh(tree, side, NULL);
        costs_by_frame_name(tree, &sides[side]);
    }
    diff_join(&sides[VALUE_BEFORE], &sides[VALUE_AFTER], changes);
    diff_sort(tree, options->order, changes);
    diff_find_margins(diff, tree, changes);
    VEC_FREE(&sides[0]);
    VEC_FREE(&sides[1]);
}

static bool is_noise(const struct diff *diff, int64_t before, int64_t after, double margin)
{
    return margin > 0 ? fabs((double)after - (double)before) <= margin
                      : diff_is_noise(diff, before, after);
}

static struct short_text format_row_change(const struct diff *diff, int64_t before, int64_t after,
                                           double margin)
{
    return format_amount(diff, in_shown_units(diff, after) - in_shown_units(diff, before), true,
                         is_noise(diff, before, after, margin) ? "~" : " ");
}

static void write_times(const char *name, const struct spread *sides, struct buf *out)
{
    const double before = sides[0].sum / sides[0].runs, after = sides[1].sum / sides[1].runs;
    const double margin = spread_margin(sides[0], sides[1]);
    buf_printf(out, "%s: %s before, %s after: %s%s\n", name, format_duration((uint64_t)before).text,
               format_duration((uint64_t)after).text, format_growth(before, after, margin).text,
               fabs(after - before) <= margin ? ", within noise" : "");
}

/* A change of code seldom slows several dear functions by one factor, but a busy machine does. */
static bool moved_together(const struct diff *diff, const change_vec *changes)
{
    const int64_t before = profile_total(&diff->paired, VALUE_BEFORE),
                  after = profile_total(&diff->paired, VALUE_AFTER);
    if (before <= 0 || !profile_value_is_time(&diff->paired, VALUE_AFTER) ||
        diff_is_noise(diff, before, after))
        return false;
    const double growth = (double)after / (double)before - 1;
    size_t dear = 0;
    VEC_FOR (change, changes) {
        if (MAX(change->before.self, change->after.self) < before / DEAR_PART)
            continue;
        const double expected = growth * (double)change->before.self;
        const double deviation =
            fabs((double)change->after.self - (double)change->before.self - expected);
        if (deviation > fabs(expected) / 2)
            return false;
        dear++;
    }
    return dear >= 2;
}

static void write_footnotes(const struct diff *diff, const change_vec *changes, struct buf *out)
{
    if (diff_has_runs(diff)) {
        buf_printf(out,
                   "Means of %zu and %zu runs. \u00b1 is a 95%% interval from their spread, and ~ "
                   "marks a change within it.\n",
                   diff->runs[VALUE_BEFORE], diff->runs[VALUE_AFTER]);
        return;
    }
    if (moved_together(diff, changes))
        buf_add_text(out, "All the dearest functions moved together, as they do when the machine's "
                          "speed changes.\n");
    buf_add_text(
        out,
        "With one run on a side the machine's noise is not known; 'sprof compare' measures it.\n"
        "~ marks a change that is within sampling noise.\n");
}

void diff_write_text(const struct diff *diff, const struct text_options *options,
                     struct output *out)
{
    AUTO_CALLTREE struct calltree tree;
    AUTO_VEC change_vec changes = {0};
    compare(diff, options, &tree, &changes);
    AUTO_FREE char *totals = diff_totals_text(diff, profile_total(&diff->paired, VALUE_BEFORE),
                                              profile_total(&diff->paired, VALUE_AFTER));
    const int share_width = diff_has_runs(diff) ? 14 : 0;
    if (diff_has_runs(diff)) {
        write_times("Wall time", diff->wall, &out->buf);
        write_times("CPU time", diff->cpu, &out->buf);
    }
    buf_printf(&out->buf, "%s\n\n%11s %*s %10s %10s  %12s  %10s %10s  %s\n", totals, "Self change",
               share_width, "", "before", "after", "Total change", "before", "after",
               row_heading(options));
    const size_t shown = options->rows ? MIN(options->rows, changes.count) : changes.count;
    for (const struct change *change = changes.items; change < changes.items + shown; change++) {
        const struct cost *before = &change->before, *after = &change->after;
        buf_printf(&out->buf, "%12s",
                   format_row_change(diff, before->self, after->self, change->self_margin).text);
        if (share_width && before->self) /* its sign takes two bytes */
            buf_printf(
                &out->buf, "%*s", share_width + 1,
                format_growth((double)before->self, (double)after->self, change->self_margin).text);
        else
            buf_printf(&out->buf, "%*s", share_width, "");
        buf_printf(&out->buf, " %10s %10s  %13s %10s %10s  %s\n",
                   format_cost(diff, before->self).text, format_cost(diff, after->self).text,
                   format_row_change(diff, before->total, after->total, change->total_margin).text,
                   format_cost(diff, before->total).text, format_cost(diff, after->total).text,
                   tree.frame_names.items[change->frame_name].text);
        output_spill(out);
    }
    if (shown < changes.count)
        buf_printf(&out->buf, "... and %s more; --top 0 shows all.\n",
                   format_count(changes.count - shown).text);
    write_footnotes(diff, &changes, &out->buf);
}

static void add_change_json(const struct diff *diff, struct json *json, const char *key,
                            int64_t before, int64_t after, double margin)
{
    json_begin_object(json, key);
    json_integer(json, "before", before);
    json_integer(json, "after", after);
    json_integer(json, "change", value_subtract(after, before));
    json_bool(json, "noise", is_noise(diff, before, after, margin));
    if (diff_has_runs(diff))
        json_number(json, "margin", margin);
    json_end_object(json);
}

static void add_times_json(const struct diff *diff, struct json *json, const char *key,
                           const struct spread *sides)
{
    add_change_json(diff, json, key, (int64_t)fmin(sides[0].sum / sides[0].runs, 9e18),
                    (int64_t)fmin(sides[1].sum / sides[1].runs, 9e18),
                    spread_margin(sides[0], sides[1]));
}

void diff_add_json(const struct diff *diff, const struct text_options *options, struct json *json)
{
    const struct profile *paired = &diff->paired;
    AUTO_CALLTREE struct calltree tree;
    AUTO_VEC change_vec changes = {0};
    compare(diff, options, &tree, &changes);
    json_string(json, "unit", profile_text(paired, paired->value_types[VALUE_AFTER].unit));
    const int64_t before = profile_total(paired, VALUE_BEFORE),
                  after = profile_total(paired, VALUE_AFTER);
    add_change_json(diff, json, "total", before, after,
                    diff_has_runs(diff) ? diff_total_margin(diff, before, after) : 0);
    if (diff_has_runs(diff)) {
        json_integer(json, "runs_before", (int64_t)diff->runs[VALUE_BEFORE]);
        json_integer(json, "runs_after", (int64_t)diff->runs[VALUE_AFTER]);
        add_times_json(diff, json, "wall_time", diff->wall);
        add_times_json(diff, json, "cpu_time", diff->cpu);
    }
    json_begin_array(json, "rows");
    for (size_t i = 0; i < changes.count && (!options->rows || i < options->rows); i++) {
        const struct change *change = &changes.items[i];
        json_begin_object(json, NULL);
        json_string(json, "name", tree.frame_names.items[change->frame_name].text);
        add_change_json(diff, json, "self", change->before.self, change->after.self,
                        change->self_margin);
        add_change_json(diff, json, "total", change->before.total, change->after.total,
                        change->total_margin);
        json_end_object(json);
    }
    json_end_array(json);
}

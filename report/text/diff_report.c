#include "report/text/diff_report.h"

#include <math.h>
#include <stdio.h>

#include "format/base/units.h"
#include "format/event/source.h"
#include "format/profile/values.h"
#include "report/text/value_text.h"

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

char *diff_totals_text(const struct diff *diff, int64_t before, int64_t after)
{
    const double change = in_shown_units(diff, after) - in_shown_units(diff, before);
    AUTO_FREE char *share =
        before ? xasprintf(" (%+.1f%%)", 100 * change / in_shown_units(diff, before)) : xstrdup("");
    return xasprintf("Total: %s before, %s after: %s%s%s", format_cost(diff, before).text,
                     format_cost(diff, after).text, format_amount(diff, change, true, "").text,
                     share, diff_is_noise(diff, before, after) ? ", within noise" : "");
}

/* Initialises the tree, and leaves it weighed by the later profile. */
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
    VEC_FREE(&sides[0]);
    VEC_FREE(&sides[1]);
}

void diff_write_text(const struct diff *diff, const struct text_options *options,
                     struct output *out)
{
    AUTO_CALLTREE struct calltree tree;
    AUTO_VEC change_vec changes = {0};
    compare(diff, options, &tree, &changes);
    AUTO_FREE char *totals = diff_totals_text(diff, profile_total(&diff->paired, VALUE_BEFORE),
                                              profile_total(&diff->paired, VALUE_AFTER));
    buf_printf(&out->buf, "%s\n\n%11s  %10s %10s  %12s  %10s %10s  %s\n", totals, "Self change",
               "before", "after", "Total change", "before", "after", row_heading(options));
    const size_t shown = options->rows ? MIN(options->rows, changes.count) : changes.count;
    for (const struct change *change = changes.items; change < changes.items + shown; change++) {
        buf_printf(&out->buf, "%12s %10s %10s  %13s %10s %10s  %s\n",
                   format_change(diff, change->before.self, change->after.self).text,
                   format_cost(diff, change->before.self).text,
                   format_cost(diff, change->after.self).text,
                   format_change(diff, change->before.total, change->after.total).text,
                   format_cost(diff, change->before.total).text,
                   format_cost(diff, change->after.total).text,
                   tree.frame_names.items[change->frame_name].text);
        output_spill(out);
    }
    if (shown < changes.count)
        buf_printf(&out->buf, "... and %s more; --top 0 shows all.\n",
                   format_count(changes.count - shown).text);
    buf_add_text(&out->buf, "~ marks a change that is within sampling noise.\n");
}

static void add_change_json(const struct diff *diff, struct json *json, const char *key,
                            int64_t before, int64_t after)
{
    json_begin_object(json, key);
    json_integer(json, "before", before);
    json_integer(json, "after", after);
    json_integer(json, "change", value_subtract(after, before));
    json_bool(json, "noise", diff_is_noise(diff, before, after));
    json_end_object(json);
}

void diff_add_json(const struct diff *diff, const struct text_options *options, struct json *json)
{
    const struct profile *paired = &diff->paired;
    AUTO_CALLTREE struct calltree tree;
    AUTO_VEC change_vec changes = {0};
    compare(diff, options, &tree, &changes);
    json_string(json, "unit", profile_text(paired, paired->value_types[VALUE_AFTER].unit));
    add_change_json(diff, json, "total", profile_total(paired, VALUE_BEFORE),
                    profile_total(paired, VALUE_AFTER));
    json_begin_array(json, "rows");
    for (size_t i = 0; i < changes.count && (!options->rows || i < options->rows); i++) {
        const struct change *change = &changes.items[i];
        json_begin_object(json, NULL);
        json_string(json, "name", tree.frame_names.items[change->frame_name].text);
        add_change_json(diff, json, "self", change->before.self, change->after.self);
        add_change_json(diff, json, "total", change->before.total, change->after.total);
        json_end_object(json);
    }
    json_end_array(json);
}

#include "report/tui/columns.h"

#include <stdio.h>

#include "format/base/units.h"
#include "format/profile/frame_name.h"
#include "report/query/short_name.h"
#include "report/text/diff_report.h"
#include "report/text/event_columns.h"
#include "report/text/value_text.h"

#define CHANGE_WIDTH 22
#define DOWN_TRIANGLE 0x25be
#define LEAST_NAME_WIDTH 20
#define LONGEST_EVENT_NAME 20

/* Counts of cycles would outgrow any column. */
static struct short_text format_amount(const struct profile *profile, size_t value, int64_t amount)
{
    struct short_text text = format_value(profile, value, amount);
    if (strlen(text.text) <= AMOUNT_WIDTH || !profile_has_several_events(profile))
        return text;
    double size = (double)amount / 1e6;
    const char *prefix = "MGTPE";
    for (; size >= 999.95; prefix++)
        size /= 1000;
    snprintf(text.text, sizeof text.text, "%.1f %c", size, *prefix);
    return text;
}

void paint_cost(struct pen *pen, const struct workspace *workspace, int64_t before, int64_t now,
                int64_t whole)
{
    const struct short_text amount = format_amount(workspace->profile, workspace->value, now);
    if (!before && !now) {
        pen_column(pen, STYLE_PLAIN, workspace->diff ? CHANGE_WIDTH : COST_WIDTH, "");
    } else if (workspace->diff) {
        const enum style style = diff_is_noise(workspace->diff, before, now) ? STYLE_DIM
                                 : now > before                              ? STYLE_WORSE
                                                                             : STYLE_BETTER;
        pen_printf(pen, style, "%12s", format_change(workspace->diff, before, now).text);
        pen_printf(pen, STYLE_DIM, "%9s ", amount.text);
    } else {
        pen_printf(pen, now >= whole / 10 ? STYLE_HOT : STYLE_PLAIN, "%6s",
                   format_percent(now, whole).text);
        pen_printf(pen, STYLE_DIM, " %9s ", amount.text);
    }
}

static void paint_sort_mark(struct pen *pen, bool is_sorted)
{
    pen_symbol(pen, STYLE_HEADING, is_sorted ? DOWN_TRIANGLE : ' ', is_sorted ? 'v' : ' ');
}

void paint_cost_heading(struct pen *pen, const struct workspace *workspace, const char *title,
                        bool is_sorted)
{
    if (workspace->diff)
        pen_printf(pen, STYLE_HEADING, "%11s%10s", title, "after");
    else
        pen_printf(pen, STYLE_HEADING, "%*s", COST_WIDTH - 1, title);
    paint_sort_mark(pen, is_sorted);
}

void paint_name(struct pen *pen, const struct workspace *workspace, enum style style, int width,
                const char *name)
{
    AUTO_BUF struct buf shortened = {0};
    if (!workspace->shows_full_names)
        add_short_name(&shortened, name, pen->grid->ascii ? "<..>" : "<\u2026>");
    pen_column(pen, style, width, shortened.size ? buf_text(&shortened) : name);
}

/* Which of the other events a line has room for. */
struct fitted_events {
    size_t count;
    size_t values[MAX_VALUE_TYPES];
    int widths[MAX_VALUE_TYPES];
    struct ipc_values ipc;
    bool has_ipc, has_more;
    int spare; /* beyond the least for a name */
};

static const char *value_name(const struct profile *profile, size_t value)
{
    return profile_text(profile, profile->value_types[value].name);
}

/* They begin after the chosen value, so that choosing the next brings others into view. */
static struct fitted_events fit_events(const struct pen *pen, const struct other_events *others)
{
    struct fitted_events fitted = {.spare =
                                       pen->grid->width - 2 * COST_WIDTH - LEAST_NAME_WIDTH - 2};
    if (!others->count)
        return fitted;
    const struct profile *profile = others->tree->profile;
    fitted.ipc = profile_ipc_values(profile);
    fitted.has_ipc = fitted.ipc.cycles != NO_VALUE && fitted.spare > IPC_WIDTH;
    fitted.spare -= fitted.has_ipc ? IPC_WIDTH + 1 : 0;
    size_t first = 0;
    while (first < others->count && others->values[first] < others->chosen)
        first++;
    for (; fitted.count < others->count; fitted.count++) {
        const size_t value = others->values[(first + fitted.count) % others->count];
        const int width = (int)CLAMP(strlen(value_name(profile, value)), (size_t)AMOUNT_WIDTH,
                                     (size_t)LONGEST_EVENT_NAME);
        if (width >= fitted.spare)
            break;
        fitted.values[fitted.count] = value;
        fitted.widths[fitted.count] = width;
        fitted.spare -= width + 1;
    }
    fitted.has_more = fitted.count < others->count;
    return fitted;
}

void paint_events(struct pen *pen, const struct other_events *others, const int64_t *amounts)
{
    const struct fitted_events fitted = fit_events(pen, others);
    for (size_t i = 0; i < fitted.count; i++) {
        const int64_t amount = amounts[fitted.values[i]];
        pen_printf(pen, STYLE_PLAIN, "%*s ", fitted.widths[i],
                   amount ? format_amount(others->tree->profile, fitted.values[i], amount).text
                          : "");
    }
    if (fitted.has_ipc)
        pen_printf(pen, STYLE_PLAIN, "%*s ", IPC_WIDTH,
                   format_ipc(others->tree->profile, fitted.ipc, amounts).text);
    pen_text(pen, STYLE_PLAIN, fitted.has_more ? " " : "");
}

void paint_events_heading(struct pen *pen, const struct other_events *others)
{
    const struct fitted_events fitted = fit_events(pen, others);
    for (size_t i = 0; i < fitted.count; i++) {
        AUTO_FREE char *name =
            xasprintf("%*s", fitted.widths[i], value_name(others->tree->profile, fitted.values[i]));
        pen_column(pen, STYLE_HEADING, fitted.widths[i], name);
        pen_text(pen, STYLE_HEADING, " ");
    }
    if (fitted.has_ipc)
        pen_printf(pen, STYLE_HEADING, "%*s ", IPC_WIDTH, "IPC");
    pen_text(pen, STYLE_HEADING, fitted.has_more ? "+" : "");
}

static int bar_width(const struct pen *pen, const struct workspace *workspace,
                     const struct tree_pair *pair)
{
    return workspace->diff || pair->others.count || pen->grid->width < 70 ? 0
                                                                          : pen->grid->width / 16;
}

static int module_width(const struct pen *pen, const struct workspace *workspace,
                        const struct tree_pair *pair)
{
    const int width = workspace->diff || pen->grid->width < 70 ? 0 : MIN(pen->grid->width / 7, 24);
    return pair->others.count && fit_events(pen, &pair->others).spare < width ? 0 : width;
}

void paint_change(struct pen pen, const struct workspace *workspace, const struct tree_pair *pair,
                  struct table_row row, bool events_by_total)
{
    const struct calltree *tree = &pair->now;
    const struct change *change = row.change;
    const struct frame_name *frame_name = &tree->frame_names.items[change->frame_name];
    const int64_t whole = tree->nodes.items[0].total;
    paint_cost(&pen, workspace, change->before.self, change->after.self, whole);
    pen_bar(&pen, bar_width(&pen, workspace, pair), row.bar);
    if (!events_by_total)
        paint_events(&pen, &pair->others, row.events->self);
    paint_cost(&pen, workspace, change->before.total, change->after.total, whole);
    if (events_by_total)
        paint_events(&pen, &pair->others, row.events->total);
    pen_text(&pen, STYLE_PLAIN, " ");
    paint_name(&pen, workspace, STYLE_PLAIN,
               pen.end - pen.x - module_width(&pen, workspace, pair) - 1, frame_name->text);
    pen_text(&pen, STYLE_PLAIN, " ");
    pen_text(&pen, STYLE_DIM, module_name(tree->profile, frame_name->module));
}

void paint_change_heading(struct pen pen, const struct workspace *workspace,
                          const struct tree_pair *pair, const char *name, int sorted_by,
                          bool events_by_total)
{
    paint_cost_heading(&pen, workspace, "Self", sorted_by == ORDER_SELF);
    pen_column(&pen, STYLE_HEADING, bar_width(&pen, workspace, pair), "");
    if (!events_by_total)
        paint_events_heading(&pen, &pair->others);
    paint_cost_heading(&pen, workspace, "Total", sorted_by == ORDER_TOTAL);
    if (events_by_total)
        paint_events_heading(&pen, &pair->others);
    pen_printf(&pen, STYLE_HEADING, " %s", name);
    paint_sort_mark(&pen, sorted_by == ORDER_NAME);
    pen_column(&pen, STYLE_HEADING, pen.end - pen.x - module_width(&pen, workspace, pair), "");
    pen_text(&pen, STYLE_HEADING, "Module");
    paint_sort_mark(&pen, sorted_by == ORDER_MODULE);
}

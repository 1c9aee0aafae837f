#include "report/tui/columns.h"

#include "format/base/units.h"
#include "format/profile/frame_name.h"
#include "report/query/short_name.h"
#include "report/text/diff_report.h"
#include "report/text/value_text.h"

#define CHANGE_WIDTH 22
#define DOWN_TRIANGLE 0x25be

void paint_cost(struct pen *pen, const struct workspace *workspace, int64_t before, int64_t now,
                int64_t whole)
{
    const struct short_text amount = format_value(workspace->profile, workspace->value, now);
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

static int bar_width(const struct pen *pen, const struct workspace *workspace)
{
    return workspace->diff || pen->grid->width < 70 ? 0 : pen->grid->width / 16;
}

static int module_width(const struct pen *pen, const struct workspace *workspace)
{
    return workspace->diff || pen->grid->width < 70 ? 0 : MIN(pen->grid->width / 7, 24);
}

void paint_change(struct pen pen, const struct workspace *workspace, const struct calltree *tree,
                  const struct change *change, double bar)
{
    const struct frame_name *frame_name = &tree->frame_names.items[change->frame_name];
    const int64_t whole = tree->nodes.items[0].total;
    paint_cost(&pen, workspace, change->before.self, change->after.self, whole);
    pen_bar(&pen, bar_width(&pen, workspace), bar);
    paint_cost(&pen, workspace, change->before.total, change->after.total, whole);
    pen_text(&pen, STYLE_PLAIN, " ");
    paint_name(&pen, workspace, STYLE_PLAIN, pen.end - pen.x - module_width(&pen, workspace) - 1,
               frame_name->text);
    pen_text(&pen, STYLE_PLAIN, " ");
    pen_text(&pen, STYLE_DIM, module_name(tree->profile, frame_name->module));
}

void paint_change_heading(struct pen pen, const struct workspace *workspace, const char *name,
                          int sorted_by)
{
    paint_cost_heading(&pen, workspace, "Self", sorted_by == ORDER_SELF);
    pen_column(&pen, STYLE_HEADING, bar_width(&pen, workspace), "");
    paint_cost_heading(&pen, workspace, "Total", sorted_by == ORDER_TOTAL);
    pen_printf(&pen, STYLE_HEADING, " %s", name);
    paint_sort_mark(&pen, sorted_by == ORDER_NAME);
    pen_column(&pen, STYLE_HEADING, pen.end - pen.x - module_width(&pen, workspace), "");
    pen_text(&pen, STYLE_HEADING, "Module");
    paint_sort_mark(&pen, sorted_by == ORDER_MODULE);
}

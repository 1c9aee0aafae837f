/* A function's source or assembly. */
#include <inttypes.h>

#include "format/base/text.h"
#include "report/text/value_text.h"
#include "report/tui/columns.h"

#define SCROLL_STEP 8

struct listing_view {
    struct view view;
    bool assembly;
    const struct calltree *tree;
    uint32_t frame_name, subject;
    struct listing listing;
    const char *warning; /* the first, which stays in sight */
    int scrolled;        /* characters, sideways */
};

static struct listing_view *self(const struct view *view)
{
    return CONTAINER_OF(view, struct listing_view, view);
}

static void rebuild(struct view *view)
{
    struct listing_view *listed = self(view);
    struct workspace *workspace = view->workspace;
    listing_deinit(&listed->listing);
    listed->tree = &workspace_functions(workspace)->now;
    listed->frame_name = workspace_subject_frame_name(workspace, listed->tree);
    const bool has_cost =
        listed->frame_name && cost_of_frame_name(listed->tree, listed->frame_name).total;
    struct error *error = !has_cost ? NULL
                                    : (listed->assembly ? list_assembly : list_source)(
                                          &listed->listing, listed->tree, listed->frame_name,
                                          workspace->listing_options);
    if (error)
        view->notice = xasprintf("%s.%s", error->message,
                                 listed->assembly ? "" : " Press a for its assembly.");
    error_destroy(error);
    listed->warning = NULL;
    VEC_FOR (row, &listed->listing.rows)
        listed->warning =
            !listed->warning && row->kind == ROW_WARNING ? row->text : listed->warning;
    if (listed->subject != workspace->subject || view->row_count != listed->listing.rows.count) {
        view->cursor = listing_hottest(&listed->listing);
        view->first_shown = listed->scrolled = 0;
    }
    listed->subject = workspace->subject;
    view->row_count = listed->listing.rows.count;
}

static void paint_heading(struct view *view, struct pen pen)
{
    const struct listing_view *listed = self(view);
    pen_printf(&pen, STYLE_HEADING, "%6s %6s  ", "Self", "Total");
    if (listed->warning && view->first_shown > 1)
        pen_text(&pen, STYLE_WARNING, listed->warning);
    else
        paint_name(&pen, view->workspace, STYLE_HEADING, pen.end - pen.x,
                   listed->tree->frame_names.items[listed->frame_name].text);
}

static void paint_arrows(struct pen *pen, const char *arrows)
{
    static const uint32_t symbols[128] = {
        ['|'] = 0x2502, [','] = 0x250c, ['`'] = 0x2514, ['-'] = 0x2500, ['>'] = '>', [' '] = ' '};
    for (; *arrows; arrows++)
        pen_symbol(pen, STYLE_KEY, symbols[(int)*arrows], *arrows);
}

static void paint_row(struct view *view, size_t index, struct pen pen)
{
    const struct listing_view *listed = self(view);
    const struct listing_row *row = &listed->listing.rows.items[index];
    if (row->kind == ROW_HEADING || row->kind == ROW_WARNING) {
        pen_text(&pen, row->kind == ROW_HEADING ? STYLE_KEY : STYLE_WARNING, row->text);
        return;
    }
    const int64_t whole = listed->tree->nodes.items[0].total;
    const int64_t amounts[] = {row->self, row->total};
    for (size_t i = 0; i < ARRAY_SIZE(amounts); i++)
        pen_printf(&pen, amounts[i] >= whole / 50 ? STYLE_HOT : STYLE_PLAIN, "%6s ",
                   amounts[i] ? format_percent(amounts[i], whole).text : "");
    if (row->kind == ROW_CODE)
        pen_printf(&pen, STYLE_DIM, row->arrows ? "%8" PRIx64 " " : "%6" PRIu64 " ", row->position);
    else
        pen_column(&pen, STYLE_DIM, row->arrows ? 9 : 7, "");
    paint_arrows(&pen, row->arrows ? row->arrows : "");
    const char *text = row->text;
    for (int i = 0; i < listed->scrolled && *text; i++)
        utf8_next(&text);
    pen_printf(&pen, row->kind == ROW_CODE ? STYLE_PLAIN : STYLE_DIM, " %s", text);
}

static bool act(struct view *view, enum action action)
{
    struct listing_view *listed = self(view);
    if (action == ACTION_HOT)
        view->cursor = listing_hottest(&listed->listing);
    else if (action == ACTION_LEFT || action == ACTION_RIGHT)
        listed->scrolled =
            MAX(listed->scrolled + (action == ACTION_LEFT ? -SCROLL_STEP : SCROLL_STEP), 0);
    else
        return false;
    return true;
}

static const char *row_text(const struct view *view, size_t row)
{
    return self(view)->listing.rows.items[row].text;
}

static uint64_t row_key(const struct view *view, size_t row)
{
    const struct listing_row *found = &self(view)->listing.rows.items[row];
    return found->kind == ROW_CODE ? found->position : 0;
}

static void deinit(struct view *view)
{
    listing_deinit(&self(view)->listing);
}

struct view *listing_view_create(bool assembly)
{
    static const struct hint hints[] = {{ACTION_BACK, "back"},      {ACTION_HOT, "hottest"},
                                        {ACTION_SOURCE, "source"},  {ACTION_ASSEMBLY, "assembly"},
                                        {ACTION_FUNCTION, "calls"}, {0}};
#define LISTING_OPS(title)                                                                         \
    {                                                                                              \
        .name = (title), .hints = hints, .rebuild = rebuild, .paint_heading = paint_heading,       \
        .paint_row = paint_row, .act = act, .row_text = row_text, .row_key = row_key,              \
        .deinit = deinit                                                                           \
    }
    static const struct view_ops ops[] = {LISTING_OPS("Source"), LISTING_OPS("Assembly")};
    struct listing_view *listed = NEW(struct listing_view);
    listed->view.ops = &ops[assembly];
    listed->assembly = assembly;
    return &listed->view;
}

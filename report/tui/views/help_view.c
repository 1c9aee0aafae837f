/* The keys, and everything that there is to say of the profile's quality. */
#include "format/base/strtab.h"
#include "format/base/text.h"
#include "report/tui/view.h"

struct help_view {
    struct view view;
    const text_vec *quality_lines;
    text_vec rows;
    struct strtab texts;
};

static struct help_view *self(const struct view *view)
{
    return CONTAINER_OF(view, struct help_view, view);
}

static void add_wrapped(struct help_view *help, const char *lead, const char *text)
{
    const int indent = (int)strlen(lead);
    do {
        const size_t length = text_wrap_length(text, (size_t)MAX(help->view.width - indent, 1));
        AUTO_FREE char *row = xasprintf("%-*s%.*s", indent, lead, (int)length, text);
        VEC_PUSH(&help->rows, strtab_keep(&help->texts, row));
        text += length;
        lead = "";
    } while (*text);
}

static void rebuild(struct view *view)
{
    struct help_view *help = self(view);
    help->rows.count = 0;
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
        AUTO_BUF struct buf keys = {0};
        add_key_names(&keys, action, true);
        AUTO_FREE char *lead = xasprintf(" %-20s", buf_text(&keys));
        add_wrapped(help, lead, bindings[action].help);
    }
    add_wrapped(help, "", "");
    VEC_FOR (line, help->quality_lines)
        add_wrapped(help, " ", *line);
    view->row_count = help->rows.count;
}

static void paint_heading(struct view *view __attribute__((unused)), struct pen pen)
{
    pen_text(&pen, STYLE_HEADING,
             " Keys, then notes on quality. A click selects, and a second one opens.");
}

static const char *row_text(const struct view *view, size_t row)
{
    return self(view)->rows.items[row];
}

static void paint_row(struct view *view, size_t row, struct pen pen)
{
    pen_text(&pen, STYLE_PLAIN, row_text(view, row));
}

static void deinit(struct view *view)
{
    VEC_FREE(&self(view)->rows);
    strtab_deinit(&self(view)->texts);
}

struct view *help_view_create(const text_vec *quality_lines)
{
    static const struct hint hints[] = {
        {ACTION_BACK, "back"}, {ACTION_PAGE_DOWN, "more"}, {ACTION_LAST, "quality"}, {0}};
    static const struct view_ops ops = {.name = "Help",
                                        .hints = hints,
                                        .rebuild = rebuild,
                                        .paint_heading = paint_heading,
                                        .paint_row = paint_row,
                                        .row_text = row_text,
                                        .deinit = deinit};
    struct help_view *help = NEW(struct help_view);
    help->view.ops = &ops;
    help->quality_lines = quality_lines;
    return &help->view;
}

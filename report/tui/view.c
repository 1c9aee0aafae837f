#include "report/tui/view.h"

#include "report/query/identity/other_names.h"

#include "format/base/text.h"

void view_destroy(struct view *view)
{
    if (view->ops->deinit)
        view->ops->deinit(view);
    free(view->notice);
    free(view);
}

void view_refresh(struct view *view, int width)
{
    if (!view->is_stale && view->weights == view->workspace->weights && view->width == width)
        return;
    view->width = width;
    free(TAKE(view->notice));
    view->ops->rebuild(view);
    view->is_stale = false;
    view->weights = view->workspace->weights;
    view->cursor = MIN(view->cursor, view->row_count ? view->row_count - 1 : 0);
    for (size_t row = 0; view->wanted_key && row < view->row_count; row++) {
        if (view->ops->row_key(view, row) == view->wanted_key) {
            view->cursor = row;
            break;
        }
    }
    view->wanted_key = 0;
}

void view_remember_cursor(struct view *view)
{
    /* Rows that are out of date may point into a tree that is gone. */
    if (view->ops->row_key && view->row_count && view->weights == view->workspace->weights &&
        !view->is_stale)
        view->wanted_key = view->ops->row_key(view, view->cursor);
}

/* The least scrolling that shows the cursor; after a jump, it goes to the middle. */
static void scroll_to_cursor(struct view *view, size_t page)
{
    if (view->cursor + 1 < view->first_shown || view->cursor > view->first_shown + page)
        view->first_shown = view->cursor > page / 2 ? view->cursor - page / 2 : 0;
    view->first_shown = MIN(view->first_shown, view->cursor);
    if (view->cursor >= view->first_shown + page)
        view->first_shown = view->cursor - page + 1;
    view->first_shown = MIN(view->first_shown, view->row_count > page ? view->row_count - page : 0);
}

static void paint_notice(struct area area, const char *notice)
{
    const size_t room = (size_t)MAX(area.grid->width - 4, 1);
    for (int y = 1; y < area.height && *notice; y++) {
        const size_t length = text_wrap_length(notice, room);
        struct pen pen = pen_at(area.grid, area.top + y);
        pen_printf(&pen, STYLE_WARNING, "  %.*s", (int)length, notice);
        notice += length;
    }
}

void view_paint(struct view *view, struct area area)
{
    if (area.height < 2)
        return;
    if (!view->row_count) {
        paint_notice(area, view->notice ? view->notice : "No samples.");
        return;
    }
    if (view->ops->paint) {
        view->ops->paint(view, area);
        return;
    }
    const size_t page = (size_t)area.height - 1;
    scroll_to_cursor(view, page);
    view->ops->paint_heading(view, pen_at(area.grid, area.top));
    for (size_t row = view->first_shown; row < MIN(view->row_count, view->first_shown + page);
         row++) {
        const struct pen pen = pen_at(area.grid, area.top + 1 + (int)(row - view->first_shown));
        view->ops->paint_row(view, row, pen);
        if (row == view->cursor)
            pen_restyle(pen, STYLE_SELECTED);
        else if (view_row_matches(view, row))
            pen_restyle(pen, STYLE_MATCH);
    }
}

bool view_act(struct view *view, enum action action, int page)
{
    if (view->ops->act && view->ops->act(view, action))
        return true;
    const int64_t rows = (int64_t)view->row_count;
    const int64_t moves[] = {
        [ACTION_UP] = -1,          [ACTION_DOWN] = 1,      [ACTION_PAGE_UP] = -page,
        [ACTION_PAGE_DOWN] = page, [ACTION_FIRST] = -rows, [ACTION_LAST] = rows};
    if (action >= ARRAY_SIZE(moves) || !moves[action] || !rows)
        return false;
    view->cursor = (size_t)CLAMP((int64_t)view->cursor + moves[action], 0, rows - 1);
    return true;
}

bool view_click(struct view *view, int x, int y)
{
    const size_t before = view->cursor;
    if (!view->row_count)
        return false;
    if (!view->ops->paint) {
        if (y < 1 || view->first_shown + (size_t)y - 1 >= view->row_count)
            return false;
        view->cursor = view->first_shown + (size_t)y - 1;
    }
    if (view->ops->click)
        view->ops->click(view, x, y);
    return view->cursor == before;
}

bool view_row_matches(const struct view *view, size_t row)
{
    const struct workspace *workspace = view->workspace;
    const char *text = view->ops->row_text(view, row);
    const uint32_t function =
        *text && view->ops->row_function ? view->ops->row_function(view, row) : 0;
    return pattern_matches(&workspace->search, text) ||
           other_names_match(&workspace->search, workspace->profile,
                             &workspace->profile->functions.items[function]);
}

bool view_find(struct view *view, int step)
{
    for (size_t distance = step != 0; distance < view->row_count + (step != 0); distance++) {
        const size_t row =
            (view->cursor + (step < 0 ? view->row_count - distance : distance)) % view->row_count;
        if (view_row_matches(view, row)) {
            view->cursor = row;
            return true;
        }
    }
    return false;
}

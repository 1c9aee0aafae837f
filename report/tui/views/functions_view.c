/* The first screen: what costs most. */
#include "report/text/text_report.h"
#include "report/tui/columns.h"

struct functions_view {
    struct view view;
    enum frame_key key;
    enum cost_order order;
    struct tree_pair other; /* by anything but function */
    const struct tree_pair *pair;
    change_vec rows;
    struct event_table events;
    int64_t most_self;
};

static struct functions_view *self(const struct view *view)
{
    return CONTAINER_OF(view, struct functions_view, view);
}

static void rebuild(struct view *view)
{
    struct functions_view *functions = self(view);
    struct workspace *workspace = view->workspace;
    /* The cursor stays on its function, unless it was at the top or the frame names are new. */
    const bool same_frame_names = functions->pair && functions->pair->shape == workspace->shape &&
                                  functions->pair->options.key == functions->key;
    const uint32_t selected =
        same_frame_names && view->cursor ? functions->rows.items[view->cursor].frame_name : 0;
    const struct tree_pair *pair = functions->pair =
        functions->key == KEY_FUNCTION
            ? workspace_functions(workspace)
            : workspace_grow(workspace, &functions->other, functions->key, false);

    AUTO_VEC cost_vec before = {0};
    AUTO_VEC cost_vec now = {0};
    costs_by_frame_name(&pair->now, &now);
    if (workspace->diff)
        costs_by_frame_name(&pair->before, &before);
    else
        costs_sort(&pair->now, functions->order, &now);
    event_table_fill(&functions->events, &pair->others, 0, CALLERS, &now);
    if (pair->others.count && functions->order >= ORDER_NAME)
        costs_sort(&pair->now, functions->order, &now);
    diff_join(&before, &now, &functions->rows);
    if (workspace->diff)
        diff_sort(&pair->now, functions->order, &functions->rows);

    view->row_count = functions->rows.count;
    view->cursor = 0;
    functions->most_self = 1;
    for (size_t row = 0; row < view->row_count; row++) {
        functions->most_self = MAX(functions->most_self, functions->rows.items[row].after.self);
        view->cursor = functions->rows.items[row].frame_name == selected ? row : view->cursor;
    }
}

static void paint_heading(struct view *view, struct pen pen)
{
    paint_change_heading(pen, view->workspace, self(view)->pair, key_heading(self(view)->key),
                         (int)self(view)->order, self(view)->order == ORDER_TOTAL);
}

static void paint_row(struct view *view, size_t row, struct pen pen)
{
    const struct functions_view *functions = self(view);
    const struct change *change = &functions->rows.items[row];
    const struct event_costs events = event_table_row(&functions->events, change->after);
    paint_change(pen, view->workspace, functions->pair,
                 (struct table_row){change, &events,
                                    (double)change->after.self / (double)functions->most_self},
                 functions->order == ORDER_TOTAL);
}

static bool act(struct view *view, enum action action)
{
    struct functions_view *functions = self(view);
    if (action == ACTION_SORT)
        functions->order = (functions->order + 1) % (ORDER_MODULE + 1);
    else if (action == ACTION_GROUP)
        functions->key = (functions->key + 1) % (KEY_PACKAGE + 1);
    else
        return false;
    view->cursor = 0;
    return view->is_stale = true;
}

static const struct frame_name *frame_name_of(const struct view *view, size_t row)
{
    return &self(view)->pair->now.frame_names.items[self(view)->rows.items[row].frame_name];
}

static const char *row_text(const struct view *view, size_t row)
{
    return frame_name_of(view, row)->text;
}

static uint32_t row_function(const struct view *view, size_t row)
{
    return self(view)->key <= KEY_LINE ? frame_name_of(view, row)->frame.function : 0;
}

static uint64_t row_key(const struct view *view, size_t row)
{
    return row || view->wanted_key ? calltree_frame_name_key(&self(view)->pair->now,
                                                             self(view)->rows.items[row].frame_name)
                                   : 0;
}

static void deinit(struct view *view)
{
    pair_deinit(&self(view)->other);
    VEC_FREE(&self(view)->rows);
    event_table_deinit(&self(view)->events);
}

struct view *functions_view_create(void)
{
    static const struct hint hints[] = {{ACTION_OPEN, "calls"},
                                        {ACTION_SOURCE, "source"},
                                        {ACTION_SORT, "order"},
                                        {ACTION_GROUP, "by"},
                                        {ACTION_SEARCH, "search"},
                                        {ACTION_FOCUS, "focus"},
                                        {0}};
    static const struct view_ops ops = {.name = "Functions",
                                        .hints = hints,
                                        .rebuild = rebuild,
                                        .paint_heading = paint_heading,
                                        .paint_row = paint_row,
                                        .act = act,
                                        .row_text = row_text,
                                        .row_key = row_key,
                                        .row_function = row_function,
                                        .deinit = deinit};
    struct functions_view *functions = NEW(struct functions_view);
    functions->view.ops = &ops;
    return &functions->view;
}

/* One function between its callers and its callees. */
#include "format/base/text.h"
#include "report/tui/columns.h"

#define MAX_NAME_ROWS 40

struct row {
    const char *title; /* NULL for a function's row */
    bool is_name;      /* the title is a stretch of the function's whole name */
    struct change change;
};

struct calls_view {
    struct view view;
    const struct tree_pair *pair;
    VEC(struct row) rows;
    struct event_table events[2]; /* by direction */
    struct event_costs own_events;
    size_t own_row;
    uint32_t subject;
    struct arena name_parts;
};

static struct calls_view *self(const struct view *view)
{
    return CONTAINER_OF(view, struct calls_view, view);
}

static void add_neighbours(struct calls_view *function, uint32_t frame_name,
                           enum direction direction)
{
    AUTO_VEC cost_vec before = {0};
    AUTO_VEC cost_vec now = {0};
    AUTO_VEC change_vec changes = {0};
    costs_of_neighbours(&function->pair->now, frame_name, direction, &now);
    if (function->view.workspace->diff)
        costs_of_neighbours(&function->pair->before, frame_name, direction, &before);
    event_table_fill(&function->events[direction], &function->pair->others, frame_name, direction,
                     &now);
    diff_join(&before, &now, &changes);
    static const char *const titles[2][2] = {{"No callers", "Called by"}, {"No callees", "Calls"}};
    VEC_PUSH(&function->rows, {.title = titles[direction][changes.count > 0]});
    /* The dearest of each are next to the function. */
    for (size_t i = 0; i < changes.count; i++)
        VEC_PUSH(&function->rows,
                 {.change = changes.items[direction == CALLERS ? changes.count - 1 - i : i]});
}

/* This is where a name too long for any column can be read. */
static void add_whole_name(struct calls_view *function, const char *name)
{
    const size_t room = (size_t)MAX(function->view.width - 2, 8);
    if (strlen(name) <= room / 4)
        return;
    VEC_PUSH(&function->rows, {.title = "Whole name"});
    for (int rows = 0; *name && rows < MAX_NAME_ROWS; rows++) {
        const size_t length = text_wrap_length(name, room);
        VEC_PUSH(&function->rows,
                 {.title = memcpy(arena_alloc(&function->name_parts, length + 1), name, length),
                  .is_name = true});
        name += length;
    }
}

static void rebuild(struct view *view)
{
    struct calls_view *function = self(view);
    const struct tree_pair *pair = function->pair = workspace_functions(view->workspace);
    const uint32_t frame_name = workspace_subject_frame_name(view->workspace, &pair->now);
    const size_t own_row_before = function->own_row;
    view->row_count = function->rows.count = 0;
    arena_deinit(&function->name_parts);
    if (!frame_name)
        return;
    struct change own = {.frame_name = frame_name,
                         .after = cost_of_frame_name(&pair->now, frame_name)};
    if (view->workspace->diff)
        own.before = cost_of_frame_name(&pair->before, frame_name);
    function->own_events = other_events_of_frame_name(&pair->others, frame_name);
    add_neighbours(function, frame_name, CALLERS);
    VEC_PUSH(&function->rows, {.title = "Function"});
    function->own_row = function->rows.count;
    VEC_PUSH(&function->rows, {.change = own});
    add_neighbours(function, frame_name, CALLEES);
    add_whole_name(function, pair->now.frame_names.items[frame_name].text);
    view->row_count = function->rows.count;
    if (function->subject != view->workspace->subject || function->own_row != own_row_before) {
        view->cursor = function->own_row;
        view->first_shown = 0;
    }
    function->subject = view->workspace->subject;
}

static void paint_heading(struct view *view, struct pen pen)
{
    paint_change_heading(pen, view->workspace, self(view)->pair, "Function", -1, true);
}

static void paint_row(struct view *view, size_t index, struct pen pen)
{
    const struct calls_view *function = self(view);
    const struct row *row = &function->rows.items[index];
    if (row->title) {
        pen_printf(&pen, row->is_name ? STYLE_PLAIN : STYLE_KEY, row->is_name ? "  %s" : "%s",
                   row->title);
        return;
    }
    const int64_t whole = function->rows.items[function->own_row].change.after.total;
    const struct event_costs events =
        index == function->own_row
            ? function->own_events
            : event_table_row(&function->events[index < function->own_row ? CALLERS : CALLEES],
                              row->change.after);
    const double bar = whole ? (double)row->change.after.total / (double)whole : 0;
    paint_change(pen, view->workspace, function->pair,
                 (struct table_row){&row->change, &events, bar}, true);
    if (index == function->own_row)
        pen_restyle(pen, STYLE_HEADING);
}

/* The cursor passes over titles. */
static bool act(struct view *view, enum action action)
{
    if (action != ACTION_UP && action != ACTION_DOWN)
        return false;
    const size_t step = action == ACTION_UP ? SIZE_MAX : 1;
    for (size_t index = view->cursor + step; index < view->row_count; index += step) {
        const struct row *row = &self(view)->rows.items[index];
        if (!row->title || row->is_name) {
            view->cursor = index;
            break;
        }
    }
    view->first_shown = view->cursor <= 1 ? 0 : view->first_shown;
    return true;
}

static const struct frame_name *frame_name_of(const struct view *view, size_t row)
{
    return &self(view)->pair->now.frame_names.items[self(view)->rows.items[row].change.frame_name];
}

static const char *row_text(const struct view *view, size_t row)
{
    return self(view)->rows.items[row].title ? "" : frame_name_of(view, row)->text;
}

static uint32_t row_function(const struct view *view, size_t row)
{
    return frame_name_of(view, row)->frame.function;
}

static uint64_t row_key(const struct view *view, size_t row)
{
    const struct calls_view *function = self(view);
    const struct row *found = &function->rows.items[row];
    return found->title ? 0
                        : calltree_path_key((uint64_t)COMPARE(row, function->own_row),
                                            calltree_frame_name_key(&function->pair->now,
                                                                    found->change.frame_name));
}

static void deinit(struct view *view)
{
    VEC_FREE(&self(view)->rows);
    event_table_deinit(&self(view)->events[CALLERS]);
    event_table_deinit(&self(view)->events[CALLEES]);
    arena_deinit(&self(view)->name_parts);
}

struct view *calls_view_create(void)
{
    static const struct hint hints[] = {{ACTION_OPEN, "go to"},    {ACTION_BACK, "back"},
                                        {ACTION_SOURCE, "source"}, {ACTION_ASSEMBLY, "assembly"},
                                        {ACTION_FOCUS, "focus"},   {0}};
    static const struct view_ops ops = {.name = "Calls",
                                        .hints = hints,
                                        .rebuild = rebuild,
                                        .paint_heading = paint_heading,
                                        .paint_row = paint_row,
                                        .act = act,
                                        .row_text = row_text,
                                        .row_key = row_key,
                                        .row_function = row_function,
                                        .deinit = deinit};
    struct calls_view *function = NEW(struct calls_view);
    function->view.ops = &ops;
    return &function->view;
}

/* What surrounds every view: the tabs, the quality header, the filters, and the line of hints. */
#include "format/base/units.h"
#include "report/text/diff_report.h"
#include "report/text/value_text.h"
#include "report/tui/app.h"

/* On a short screen the view comes first. */
#define LINES_WITH_TITLE 3
#define ROOMY_HEIGHT 16

static void paint_tabs(struct app *app, struct pen pen)
{
    const struct profile *profile = app->workspace.profile;
    pen_restyle(pen, STYLE_TAB);
    for (enum view_id id = 0; id < VIEW_HELP; id++) {
        const bool is_current = id == app->current;
        pen_printf(&pen, is_current ? STYLE_CURRENT_TAB : STYLE_TAB,
                   is_current ? "[%d %.*s]" : " %d %.*s ", id + 1,
                   pen.grid->width < 76 && !is_current ? 2 : 16, app->views[id]->ops->name);
        app->tab_ends[id] = pen.x;
    }
    const char *value =
        app->workspace.diff
            ? "diff"
            : profile_text(profile, profile->value_types[app->workspace.value].name);
    if (pen.end - pen.x > (int)strlen(value))
        pen_printf(&pen, STYLE_TAB, "%*s", pen.end - pen.x, value);
}

static void describe_filters(struct workspace *workspace, struct buf *out)
{
    const struct selection *selection = &workspace->selection;
    const char *const names[] = {"focus", "ignore", "hide"}, *const patterns[] = {selection->focus,
                                                                                  selection->ignore,
                                                                                  selection->hide};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (patterns[i])
            buf_printf(out, ", %s %s", names[i], patterns[i]);
    if (selection->is_mine)
        buf_add_text(out, ", charged to your own code");
    if (workspace->label)
        buf_printf(out, ", label %s", workspace->label);
    if (selection->tids.count)
        buf_printf(out, ", %zu thread%s", selection->tids.count,
                   selection->tids.count == 1 ? "" : "s");
    if (selection_has_time(selection))
        buf_printf(out, ", %s to %s", format_duration(selection->from).text,
                   selection->to ? format_duration(selection->to).text : "the end");
}

static void paint_hint(struct pen *pen, struct hint hint)
{
    AUTO_BUF struct buf key = {0};
    add_key_names(&key, hint.action, false);
    if (pen->x + (int)(key.size + strlen(hint.word)) + 3 > pen->end)
        return;
    pen_printf(pen, STYLE_KEY, " %s", buf_text(&key));
    pen_printf(pen, STYLE_DIM, " %s ", hint.word);
}

/* They may take a quarter of the first screen. */
static int paint_answers(const struct answer_lines *answers, struct grid *grid, int y)
{
    for (size_t i = 0; i < MIN(answers->rows.count, (size_t)grid->height / 4); i++) {
        struct pen pen = pen_at(grid, y++);
        pen_text(&pen, STYLE_PLAIN, answers->rows.items[i]);
    }
    for (size_t i = 0; i < MIN(answers->own.count, (size_t)grid->height / 12); i++) {
        struct pen pen = pen_at(grid, y++);
        pen_text(&pen, STYLE_PLAIN, answers->own.items[i]);
    }
    if (answers->idle) {
        struct pen pen = pen_at(grid, y++);
        pen_printf(&pen, STYLE_DIM, "%s ", answers->idle);
        paint_hint(&pen, (struct hint){ACTION_IDLE, "shows them"});
    }
    return y;
}

/* Returns the first row that is left. */
static int paint_header(struct app *app, struct grid *grid)
{
    struct workspace *workspace = &app->workspace;
    const text_vec *lines = &app->header.lines;
    int y = 1;
    const size_t shown =
        grid->height < ROOMY_HEIGHT ? 0 : MIN(lines->count, app->header.fixed_lines + 1);
    /* Live, the title shares the status line, and shares that have given no finding need none. */
    const size_t fixed = app->header.fixed_lines;
    const bool has_title = app->live_status && fixed == LINES_WITH_TITLE;
    for (size_t i = has_title; i < shown; i++) {
        if (app->live_status && i + 1 == fixed && lines->count == fixed)
            continue;
        struct pen pen = pen_at(grid, y++);
        if (i == app->header.fixed_lines && lines->count > shown)
            pen_printf(&pen, STYLE_WARNING, "(1 of %zu, see ?) ", lines->count - i);
        pen_text(&pen, i < app->header.fixed_lines ? STYLE_DIM : STYLE_WARNING, lines->items[i]);
    }
    if (app->live_status) {
        struct pen pen = pen_at(grid, y++);
        pen_text(&pen, STYLE_HEADING, app->live_status);
        pen_text(&pen, STYLE_PLAIN, " ");
        paint_hint(&pen, (struct hint){ACTION_FREEZE, "freeze"});
        paint_hint(&pen, (struct hint){ACTION_RESET, "reset"});
        paint_hint(&pen, (struct hint){ACTION_SAVE, "save"});
        if (has_title)
            pen_printf(&pen, STYLE_DIM, " %s", lines->items[0]);
    }
    if (workspace->diff) {
        const struct tree_pair *pair = workspace_functions(workspace);
        AUTO_FREE char *totals = diff_totals_text(
            workspace->diff, pair->before.nodes.items[0].total, pair->now.nodes.items[0].total);
        struct pen pen = pen_at(grid, y++);
        pen_text(&pen, STYLE_HEADING, totals);
    }
    AUTO_BUF struct buf filters = {0};
    describe_filters(workspace, &filters);
    if (filters.size) {
        struct pen pen = pen_at(grid, y++);
        const int64_t kept = workspace_functions(workspace)->now.nodes.items[0].total;
        pen_printf(&pen, STYLE_MATCH, "Filtered to %s (x clears)%s",
                   format_value(workspace->profile, workspace->value, kept).text,
                   buf_text(&filters));
    }
    return app->current == VIEW_FUNCTIONS ? paint_answers(app->header.answers, grid, y) : y;
}

static bool has_assembly(const struct workspace *workspace)
{
    const enum function_kind kind = workspace->profile->functions.items[workspace->subject].kind;
    return kind == FUNCTION_NATIVE || kind == FUNCTION_UNNAMED;
}

static void paint_prompt(struct app *app, struct pen pen)
{
    static const char *const titles[] = {[ACTION_SEARCH] = "Search",
                                         [ACTION_LABEL] = "Label",
                                         [ACTION_FOCUS] = "Focus",
                                         [ACTION_IGNORE] = "Ignore",
                                         [ACTION_HIDE] = "Hide"};
    pen_printf(&pen, STYLE_KEY, "%s: ", titles[app->prompting]);
    const char *text = buf_text(&app->typed);
    while ((int)strlen(text) >= pen.end - pen.x && *text) /* its end is where the typing is */
        utf8_next(&text);
    pen_text(&pen, app->typed_is_suggestion ? STYLE_MATCH : STYLE_PLAIN, text);
    pen_text(&pen, STYLE_SELECTED, " ");
}

static void paint_footer(struct app *app, struct pen pen)
{
    if (app->prompting) {
        paint_prompt(app, pen);
    } else if (app->message) {
        pen_text(&pen, STYLE_WARNING, app->message);
    } else {
        const int end = pen.end;
        pen.end = MAX(end - (int)strlen(" ? help  q quit "), 0);
        for (const struct hint *hint = app->views[app->current]->ops->hints; hint->action; hint++)
            if (hint->action != ACTION_ASSEMBLY || has_assembly(&app->workspace))
                paint_hint(&pen, *hint);
        pen.end = end;
        paint_hint(&pen, (struct hint){ACTION_HELP, "help"});
        paint_hint(&pen, (struct hint){ACTION_QUIT, app->current == VIEW_HELP ? "close" : "quit"});
    }
}

void app_paint(struct app *app, struct grid *grid)
{
    struct view *view = app->views[app->current];
    app_refresh_header(app);
    view_refresh(view, grid->width);
    paint_tabs(app, pen_at(grid, 0));
    const int top = paint_header(app, grid);
    app->area = (struct area){grid, top, grid->height - top - 1};
    view_paint(view, app->area);
    if (grid->height > top)
        paint_footer(app, pen_at(grid, grid->height - 1));
}

#include "report/tui/app.h"

#include "format/base/text.h"
#include "format/profile/frame_name.h"
#include "format/profile/stack_copier.h"
#include "report/query/owners/labels.h"

void app_init(struct app *app, const struct app_content *content)
{
    *app = (struct app){
        .content = *content,
        .views = {functions_view_create(), calls_view_create(), tree_view_create(),
                  flame_view_create(), listing_view_create(false), listing_view_create(true),
                  threads_view_create(), help_view_create(&app->header.lines)},
    };
    workspace_init(&app->workspace, content->profile, content->diff, content->listing_options);
    if (content->answers) {
        app->workspace.selection.idle_tids = &content->answers->idle_tids;
        error_destroy(workspace_apply(&app->workspace, false)); /* it has no patterns */
    }
    for (size_t i = 0; i < VIEW_COUNT; i++)
        app->views[i]->workspace = &app->workspace;
}

void app_deinit(struct app *app)
{
    for (size_t i = 0; i < VIEW_COUNT; i++)
        view_destroy(app->views[i]);
    header_deinit(&app->header);
    workspace_deinit(&app->workspace);
    VEC_FREE(&app->history);
    buf_deinit(&app->typed);
    free(app->message);
}

void app_refresh_header(struct app *app)
{
    header_refresh(&app->header, &app->workspace, app->content.quality_lines,
                   app->content.header_lines);
    header_refresh_answers(&app->header, &app->workspace, app->content.answers);
}

static struct view *current_view(struct app *app)
{
    struct view *view = app->views[app->current];
    if (app->current == VIEW_HELP)
        app_refresh_header(app);
    view_refresh(view, app->area.grid ? app->area.grid->width : view->width);
    return view;
}

void app_tell(struct app *app, const char *message)
{
    free(app->message);
    app->message = xstrdup(message);
}

/* The function under the cursor, or else the one that was last shown. */
static uint32_t selected_function(struct app *app)
{
    const struct view *view = current_view(app);
    const uint32_t function = view->ops->row_function && view->row_count
                                  ? view->ops->row_function(view, view->cursor)
                                  : 0;
    return function ? function : app->workspace.subject;
}

static void show(struct app *app, enum view_id id, uint32_t subject)
{
    if (subject != app->workspace.subject)
        app->views[VIEW_FUNCTION]->is_stale = app->views[VIEW_SOURCE]->is_stale =
            app->views[VIEW_ASSEMBLY]->is_stale = true;
    app->workspace.subject = subject;
    app->current = id;
}

static void go_to(struct app *app, enum view_id id)
{
    const uint32_t subject = id == VIEW_HELP ? app->workspace.subject : selected_function(app);
    if (id == app->current && subject == app->workspace.subject)
        return;
    VEC_PUSH(&app->history,
             {app->current, app->workspace.subject, app->views[app->current]->cursor});
    show(app, id, subject);
}

static void go_back(struct app *app)
{
    if (!app->history.count)
        return;
    const struct place place = app->history.items[--app->history.count];
    show(app, place.view, place.subject);
    struct view *view = current_view(app);
    if (place.view == VIEW_FUNCTION && place.cursor < view->row_count)
        view->cursor = place.cursor;
}

static const char **pattern_for(struct app *app, enum action action)
{
    struct selection *selection = &app->workspace.selection;
    return action == ACTION_LABEL    ? &app->workspace.label
           : action == ACTION_FOCUS  ? &selection->focus
           : action == ACTION_IGNORE ? &selection->ignore
                                     : &selection->hide;
}

/* Ignoring and hiding add to what is there; focusing replaces it. */
static void begin_prompt(struct app *app, enum action action)
{
    app->prompting = action;
    app->typed.size = 0;
    app->typed_is_suggestion = true;
    if (action == ACTION_SEARCH)
        return;
    const struct profile *profile = app->workspace.profile;
    if (action == ACTION_LABEL) {
        AUTO_FREE char *example = label_example(profile);
        buf_add_text(&app->typed, example);
        return;
    }
    const struct view *view = current_view(app);
    const bool is_file_or_module = app->current == VIEW_FUNCTIONS && view->row_count &&
                                   !view->ops->row_function(view, view->cursor);
    const struct profile_function *function = &profile->functions.items[selected_function(app)];
    AUTO_BUF struct buf text = {0};
    if (is_file_or_module)
        buf_add_text(&text, view->ops->row_text(view, view->cursor));
    else if (function->title.name || function->title.place)
        add_function_name(&text, profile, function);
    else
        buf_add_text(&text, profile_text(profile, function->name));
    const char *name = buf_text(&text);
    const char *earlier = action == ACTION_FOCUS ? NULL : *pattern_for(app, action);
    buf_printf(&app->typed, "%s%s", earlier ? earlier : "", earlier && *name ? "|" : "");
    if (!*name)
        return;
    buf_add_text(&app->typed, is_file_or_module ? "" : "^");
    pattern_add_literal(&app->typed, name);
    buf_add_byte(&app->typed, '$');
}

/* Text that is no regular expression is looked for as it stands, and lower case matches either. */
static void search_for(struct app *app, const char *text)
{
    struct pattern *search = &app->workspace.search;
    pattern_deinit(search);
    app->views[VIEW_FLAME]->is_stale = true;
    if (!*text)
        return;
    AUTO_BUF struct buf pattern = {0};
    buf_add_text(&pattern, strpbrk(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") ? "" : "(?i)");
    const size_t flags_size = pattern.size;
    buf_add_text(&pattern, text);
    error_destroy(pattern_init(search, buf_text(&pattern)));
    if (!search->is_set) {
        pattern.size = flags_size;
        pattern_add_literal(&pattern, text);
        error_destroy(pattern_init(search, buf_text(&pattern)));
    }
    struct view *view = current_view(app);
    if (view->ops->reveal_match && view->row_count)
        view->ops->reveal_match(view);
    if (!view_find(current_view(app), 0))
        app_tell(app, "Nothing here matches.");
}

static void filter_by(struct app *app, enum action action, const char *text)
{
    const char **pattern = pattern_for(app, action);
    const char *earlier = *pattern;
    *pattern = *text ? xstrdup(text) : NULL;
    struct error *error = workspace_apply(&app->workspace, action == ACTION_HIDE);
    free((char *)(error ? *pattern : earlier));
    if (error) {
        *pattern = earlier;
        error_destroy(workspace_apply(&app->workspace, false));
        app_tell(app, error->message);
    }
    error_destroy(error);
}

static void type_key(struct app *app, uint32_t key)
{
    struct buf *typed = &app->typed;
    const enum action action = app->prompting;
    if (key == PRESS_ENTER || key == PRESS_ESCAPE)
        app->prompting = ACTION_NONE;
    if (key == PRESS_ENTER && action == ACTION_SEARCH) {
        search_for(app, buf_text(typed));
    } else if (key == PRESS_ENTER) {
        filter_by(app, action, buf_text(typed));
    } else if (key == PRESS_BACKSPACE) {
        while (typed->size && (typed->bytes[--typed->size] & 0xc0) == 0x80)
            continue;
    } else if (key == CONTROL('u')) {
        typed->size = 0;
    } else if (key < PRESS_UP && !is_control_character(key)) {
        typed->size = app->typed_is_suggestion ? 0 : typed->size;
        utf8_add(typed, key);
    }
    app->typed_is_suggestion = false;
}

static void clear_filters(struct app *app)
{
    struct selection *selection = &app->workspace.selection;
    const bool was_hiding = selection->hide || selection->is_mine;
    selection->is_mine = false;
    for (enum action action = ACTION_LABEL; action <= ACTION_HIDE; action++)
        free((char *)TAKE(*pattern_for(app, action)));
    selection->tids.count = selection->from = selection->to = 0;
    pattern_deinit(&app->workspace.search);
    error_destroy(workspace_apply(&app->workspace, was_hiding));
}

static void count_next_value(struct app *app)
{
    struct workspace *workspace = &app->workspace;
    const struct profile *profile = workspace->profile;
    /* The count of periods only repeats another value. */
    const size_t first = profile->value_count > 1 && profile->value_types[0].role == VALUE_PERIODS;
    if (workspace->diff || profile->value_count - first < 2) {
        app_tell(app, workspace->diff
                          ? "Choose what to compare with --value."
                          : "There is only one value: record with --wall for waiting time.");
        return;
    }
    workspace->value = workspace->value + 1 < profile->value_count ? workspace->value + 1 : first;
    workspace->weights++;
}

static void toggle_idle(struct app *app)
{
    if (!app->content.answers || !app->content.answers->idle) {
        app_tell(app, "No idle threads are left out.");
        return;
    }
    app->workspace.selection.keeps_idle = !app->workspace.selection.keeps_idle;
    error_destroy(workspace_apply(&app->workspace, false)); /* its patterns were valid before */
}

static void act(struct app *app, enum action action)
{
    if (view_act(current_view(app), action, MAX(app->area.height - 2, 1)))
        return;
    switch (action) {
    case ACTION_FUNCTIONS ... ACTION_THREADS:
        go_to(app, (enum view_id)(action - ACTION_FUNCTIONS));
        break;
    case ACTION_NEXT_VIEW:
    case ACTION_PREVIOUS_VIEW:
        go_to(app, (app->current + (action == ACTION_NEXT_VIEW ? 1 : VIEW_HELP - 1)) % VIEW_HELP);
        break;
    case ACTION_OPEN:
    case ACTION_RIGHT:
        if (app->current == VIEW_FUNCTIONS && current_view(app)->row_count &&
            !current_view(app)->ops->row_function(current_view(app), current_view(app)->cursor))
            begin_prompt(app, ACTION_FOCUS);
        else if (app->current != VIEW_HELP)
            go_to(app, VIEW_FUNCTION);
        break;
    case ACTION_BACK:
    case ACTION_LEFT:
        go_back(app);
        break;
    case ACTION_SEARCH:
    case ACTION_LABEL ... ACTION_HIDE:
        begin_prompt(app, action);
        break;
    case ACTION_MINE:
        app->workspace.selection.is_mine = !app->workspace.selection.is_mine;
        error_destroy(workspace_apply(&app->workspace, true));
        break;
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
        if (!view_find(current_view(app), action == ACTION_NEXT_MATCH ? 1 : -1))
            app_tell(app, app->workspace.search.is_set ? "Nothing here matches."
                                                       : "Search with / first.");
        break;
    case ACTION_CLEAR:
        clear_filters(app);
        break;
    case ACTION_VALUE:
        count_next_value(app);
        break;
    case ACTION_IDLE:
        toggle_idle(app);
        break;
    case ACTION_FULL_NAMES:
        app->workspace.shows_full_names = !app->workspace.shows_full_names;
        break;
    case ACTION_FOLD:
        app->workspace.folds_recursion = !app->workspace.folds_recursion;
        app->views[VIEW_TREE]->is_stale = app->views[VIEW_FLAME]->is_stale = true;
        break;
    case ACTION_UNFOLD_OTHERS:
        app->workspace.unfolds_others = !app->workspace.unfolds_others;
        app->views[VIEW_FLAME]->is_stale = true;
        break;
    case ACTION_FREEZE ... ACTION_SAVE:
        app->request = action;
        if (!app->live_status)
            app_tell(app, "That key is for 'sprof top'.");
        break;
    case ACTION_HELP:
    case ACTION_QUIT:
        if (app->current == VIEW_HELP)
            go_back(app);
        else if (action == ACTION_HELP)
            go_to(app, VIEW_HELP);
        else
            app->is_done = true;
        break;
    default:
        break;
    }
}

void app_key(struct app *app, uint32_t key)
{
    free(TAKE(app->message));
    if (app->prompting)
        type_key(app, key);
    else
        act(app, action_of_key(key));
}

void app_click(struct app *app, int x, int y)
{
    if (app->prompting)
        return;
    enum view_id tab = 0;
    while (tab < VIEW_HELP && x >= app->tab_ends[tab])
        tab++;
    if (y == 0 && tab < VIEW_HELP)
        go_to(app, tab);
    else if (y > app->area.top && y < app->area.top + app->area.height &&
             view_click(current_view(app), x, y - app->area.top) &&
             (app->current != VIEW_THREADS || x < 4))
        act(app, ACTION_OPEN);
}

void app_replace_profile(struct app *app, struct profile *profile)
{
    struct workspace *workspace = &app->workspace;
    for (size_t i = 0; i < VIEW_COUNT; i++)
        view_remember_cursor(app->views[i]);
    CLEANUP(stack_copier_deinit) struct stack_copier copier;
    stack_copier_init(&copier, profile, workspace->profile);
    if (workspace->subject)
        workspace->subject = copy_function(&copier, workspace->subject);
    VEC_FOR (place, &app->history)
        place->subject = place->subject ? copy_function(&copier, place->subject) : 0;
    if (!workspace->profile->value_count)
        workspace->value = profile->default_value;
    app->content.profile = workspace->profile = profile;
    error_destroy(workspace_apply(workspace, true)); /* its patterns were valid before */
}

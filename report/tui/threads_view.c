/* Each thread's activity over time. Choosing threads or a stretch here filters every view. */
#include "format/base/units.h"
#include "format/event/event.h"
#include "format/profile/values.h"
#include "report/text/value_text.h"
#include "report/tui/columns.h"

#define TITLE_WIDTH 37
#define LOWEST_BLOCK 0x2581 /* the seven after it are ever taller */

struct row {
    uint64_t rank;
    uint32_t tid, name; /* the tid is 0 in the row for all */
    int64_t total;
    size_t first_column; /* in `activity` */
};

struct threads_view {
    struct view view;
    VEC(struct row) rows;
    VEC(double) activity;
    int columns, time_cursor;
    uint64_t column_time;
    double busiest[2]; /* of any column: in the row for all, and in the others */
};

static struct threads_view *self(const struct view *view)
{
    return CONTAINER_OF(view, struct threads_view, view);
}

/* An exec begins a new thread in the profile, but not for the reader. */
static size_t row_of(struct threads_view *threads, struct idmap *rows,
                     const struct profile_thread *thread)
{
    size_t index = idmap_get(rows, thread->tid);
    if (!index) {
        index = threads->rows.count;
        VEC_PUSH(&threads->rows,
                 {.tid = thread->tid, .first_column = index * (size_t)threads->columns});
        VEC_EXTEND_TO(&threads->activity, (index + 1) * (size_t)threads->columns);
        idmap_put(rows, thread->tid, index);
    }
    threads->rows.items[index].name = thread->name;
    return index;
}

/* A wait is spread over the time that it took, which ends at `end`. */
static void add_activity(struct threads_view *threads, size_t row, uint64_t end, uint64_t length,
                         int64_t amount)
{
    const uint64_t last = MIN(end / threads->column_time, (uint64_t)threads->columns - 1),
                   start = excess(end, length);
    threads->rows.items[row].total = value_add(threads->rows.items[row].total, amount);
    double *activity = &threads->activity.items[threads->rows.items[row].first_column];
    if (end == start)
        activity[last] += (double)amount;
    for (uint64_t column = start / threads->column_time; column <= last && end > start; column++) {
        const uint64_t inside = excess(MIN(end, (column + 1) * threads->column_time),
                                       MAX(start, column * threads->column_time));
        activity[column] += (double)amount * (double)inside / (double)(end - start);
    }
}

static void sum_up(struct threads_view *threads)
{
    double *activity = threads->activity.items;
    threads->busiest[0] = threads->busiest[1] = 0;
    for (size_t i = (size_t)threads->columns; i < threads->activity.count; i++) {
        double *all = &activity[i % (size_t)threads->columns];
        *all += activity[i];
        threads->busiest[0] = MAX(threads->busiest[0], *all);
        threads->busiest[1] = MAX(threads->busiest[1], activity[i]);
    }
    for (size_t i = 1; i < threads->rows.count; i++) {
        struct row *row = &threads->rows.items[i];
        threads->rows.items[0].total = value_add(threads->rows.items[0].total, row->total);
        row->rank = UINT64_MAX - (uint64_t)MAX(row->total, 0);
    }
    VEC_SORT_BY(&threads->rows, rank);
}

static void rebuild(struct view *view)
{
    struct threads_view *threads = self(view);
    const struct workspace *workspace = view->workspace;
    const struct profile *profile = workspace->profile;
    view->row_count = threads->rows.count = threads->activity.count = 0;
    if (!profile->timed) {
        view->notice = xstrdup(
            "A comparison has no timeline. Choose threads or times with --thread and --time.");
        return;
    }
    uint64_t duration = 0;
    VEC_FOR (sample, &profile->samples)
        duration = MAX(duration, sample->time);
    threads->columns = MAX(view->width - TITLE_WIDTH, 1);
    threads->column_time = duration / (uint64_t)threads->columns + 1;
    threads->time_cursor = MIN(threads->time_cursor, threads->columns - 1);
    VEC_EXTEND_TO(&threads->rows, 1);
    VEC_EXTEND_TO(&threads->activity, (size_t)threads->columns);

    CLEANUP(idmap_deinit) struct idmap rows = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct profile_sample *sample = &profile->samples.items[i];
        const int64_t *values = profile_values(profile, i);
        if (values[workspace->value] && workspace->selector.stack_kept[sample->stack])
            add_activity(threads, row_of(threads, &rows, &profile->threads.items[sample->thread]),
                         sample->time, (uint64_t)profile_wait_of(profile, i),
                         values[workspace->value]);
    }
    sum_up(threads);
    view->row_count = threads->rows.count > 1 ? threads->rows.count : 0;
}

static uint64_t cursor_time(const struct threads_view *threads)
{
    return (uint64_t)threads->time_cursor * threads->column_time;
}

static void paint_heading(struct view *view, struct pen pen)
{
    const struct threads_view *threads = self(view);
    pen_printf(&pen, STYLE_HEADING, "    %-15s %7s %8s ", "Thread", "ID", "Total");
    const struct short_text time = format_duration(cursor_time(threads));
    const int frame_name_width = (int)strlen(time.text) + 1;
    if (threads->time_cursor + frame_name_width < threads->columns)
        pen_printf(&pen, STYLE_KEY, "%*sv %s", threads->time_cursor, "", time.text);
    else
        pen_printf(&pen, STYLE_KEY, "%*s v", threads->time_cursor - 1, time.text);
}

static size_t place_among(const u32_vec *tids, uint32_t tid)
{
    size_t place = 0;
    while (place < tids->count && tids->items[place] != tid)
        place++;
    return place;
}

static const char *row_text(const struct view *view, size_t row)
{
    return row ? profile_text(view->workspace->profile, self(view)->rows.items[row].name) : "all";
}

static void paint_row(struct view *view, size_t index, struct pen pen)
{
    const struct threads_view *threads = self(view);
    const struct workspace *workspace = view->workspace;
    const struct row *row = &threads->rows.items[index];
    const u32_vec *chosen = &workspace->selection.tids;
    const bool is_chosen = index ? place_among(chosen, row->tid) < chosen->count : !chosen->count;
    pen_text(&pen, STYLE_KEY, is_chosen ? "[x] " : "[ ] ");
    pen_column(&pen, STYLE_PLAIN, 15, row_text(view, index));
    pen_printf(&pen, STYLE_DIM, " %7.0u ", row->tid);
    pen_printf(&pen, STYLE_PLAIN, "%8s ",
               format_value(workspace->profile, workspace->value, row->total).text);
    for (int column = 0; column < threads->columns; column++) {
        const double amount = threads->activity.items[row->first_column + (size_t)column];
        const int level =
            amount > 0 ? (int)MIN(amount / threads->busiest[index > 0] * 7 + 0.5, 7) : -1;
        const uint64_t time = (uint64_t)column * threads->column_time;
        const bool counts = (is_chosen || !chosen->count) && time >= workspace->selector.from &&
                            time < workspace->selector.to;
        pen_symbol(&pen, counts ? STYLE_BAR : STYLE_DIM,
                   level < 0 ? ' ' : LOWEST_BLOCK + (uint32_t)level, " ..::||##"[level + 1]);
    }
}

static void toggle(u32_vec *tids, uint32_t tid)
{
    const size_t place = place_among(tids, tid);
    if (!tid)
        tids->count = 0;
    else if (place < tids->count)
        VEC_SPLICE(tids, place, 1, 0);
    else
        VEC_PUSH(tids, tid);
}

static bool act(struct view *view, enum action action)
{
    struct threads_view *threads = self(view);
    struct selection *selection = &view->workspace->selection;
    if (!view->row_count)
        return false;
    if (action == ACTION_LEFT || action == ACTION_RIGHT) {
        threads->time_cursor =
            CLAMP(threads->time_cursor + (action == ACTION_LEFT ? -1 : 1), 0, threads->columns - 1);
        return true;
    }
    if (action == ACTION_TOGGLE || action == ACTION_OPEN) {
        toggle(&selection->tids, threads->rows.items[view->cursor].tid);
    } else if (action == ACTION_RANGE_FROM) {
        selection->from = cursor_time(threads);
        selection->to = selection->to > selection->from ? selection->to : 0;
    } else if (action == ACTION_RANGE_TO) {
        selection->to = cursor_time(threads) + threads->column_time;
        selection->from = selection->from < selection->to ? selection->from : 0;
    } else {
        return false;
    }
    error_destroy(workspace_apply(view->workspace, false)); /* its patterns were valid before */
    return true;
}

static void click(struct view *view, int x, int y __attribute__((unused)))
{
    if (x >= TITLE_WIDTH)
        self(view)->time_cursor = MIN(x - TITLE_WIDTH, self(view)->columns - 1);
}

static uint64_t row_key(const struct view *view, size_t row)
{
    return self(view)->rows.items[row].tid;
}

static void deinit(struct view *view)
{
    VEC_FREE(&self(view)->rows);
    VEC_FREE(&self(view)->activity);
}

struct view *threads_view_create(void)
{
    static const struct hint hints[] = {{ACTION_TOGGLE, "choose"},
                                        {ACTION_RIGHT, "time"},
                                        {ACTION_RANGE_FROM, "from"},
                                        {ACTION_RANGE_TO, "to"},
                                        {ACTION_CLEAR, "clear"},
                                        {ACTION_BACK, "back"},
                                        {0}};
    static const struct view_ops ops = {.name = "Threads",
                                        .hints = hints,
                                        .rebuild = rebuild,
                                        .paint_heading = paint_heading,
                                        .paint_row = paint_row,
                                        .act = act,
                                        .click = click,
                                        .row_text = row_text,
                                        .row_key = row_key,
                                        .deinit = deinit};
    struct threads_view *threads = NEW(struct threads_view);
    threads->view.ops = &ops;
    return &threads->view;
}

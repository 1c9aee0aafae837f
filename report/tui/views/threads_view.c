/*
 * The processes and their threads over time: bars where they ran, and a line where they waited.
 * Choosing some, or a stretch of time, filters every view.
 */
#include "format/base/units.h"
#include "format/profile/heap.h"
#include "report/query/owners/short_commands.h"
#include "report/query/owners/task_tree.h"
#include "report/text/value_text.h"
#include "report/tui/columns.h"

#define FIGURES_WIDTH 22 /* of the mark, the ID and the total */
#define LEAST_NAME_WIDTH 15
#define MAX_INDENT 10
#define LOWEST_BLOCK 0x2581 /* the seven after it are ever taller */
#define WAITING_LINE 0x2500

struct moment {
    double running;
    bool waits;
};

enum scale {
    SCALE_ALL,
    SCALE_PROCESSES, /* of several threads */
    SCALE_THREADS,
    SCALE_COUNT,
};

struct threads_view {
    struct view view;
    enum task_order order;
    struct task_tree tree; /* a row for each task */
    struct short_commands commands;
    uint64_t commands_shape; /* the workspace's count when they were made */
    int commands_width;
    struct idmap chosen;        /* tids */
    VEC(struct moment) moments; /* by row and column */
    int name_width, columns, time_cursor;
    uint64_t column_time;
    double busiest[SCALE_COUNT]; /* of any column */
};

static struct threads_view *self(const struct view *view)
{
    return CONTAINER_OF(view, struct threads_view, view);
}

static const char *row_text(const struct view *view, size_t row)
{
    const struct task *task = &self(view)->tree.tasks.items[row];
    if (!row)
        return "all";
    return task->process ? short_command_of(&self(view)->commands, task->process)
                         : profile_text(view->workspace->profile, task->name);
}

static int indent_of(const struct task *task)
{
    return (int)MIN(excess(task->depth, 1), (uint64_t)MAX_INDENT);
}

static bool shows_levels(const struct workspace *workspace)
{
    return workspace->profile->blocks.count &&
           workspace->profile->value_types[workspace->value].is_level &&
           profile_value_with_role(workspace->profile, VALUE_LIVE) != NO_VALUE;
}

/* Returns the time of the last sample. */
static uint64_t grow_tree(struct threads_view *threads)
{
    const struct workspace *workspace = threads->view.workspace;
    const struct profile *profile = workspace->profile;
    AUTO_FREE struct thread_cost *costs = NEW_ARRAY(struct thread_cost, profile->threads.count);
    uint64_t duration = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct profile_sample sample = profile_sample_at(profile, i);
        const int64_t amount = profile_values(profile, i)[workspace->value];
        const struct profile_block block = profile_block_of(profile, i);
        duration = MAX(duration, MAX(sample.time, block.end));
        if (!(amount || (block.bytes && shows_levels(workspace))) ||
            !workspace->selector.stack_kept[sample.stack])
            continue;
        struct thread_cost *cost = &costs[sample.thread];
        const uint64_t began = excess(sample.time, (uint64_t)profile_wait_of(profile, i));
        *cost = (struct thread_cost){true, value_add(cost->cost, amount),
                                     cost->is_active ? MIN(cost->first_time, began) : began};
    }
    task_tree_deinit(&threads->tree);
    task_tree_init(&threads->tree, profile, costs, threads->order);
    return duration;
}

/* The names get up to half of what the figures leave. */
static void lay_out(struct threads_view *threads, uint64_t duration)
{
    const struct view *view = &threads->view;
    const int most = MAX((view->width - FIGURES_WIDTH) / 2, LEAST_NAME_WIDTH);
    if (threads->commands_shape != view->workspace->shape || threads->commands_width != most) {
        short_commands_deinit(&threads->commands);
        short_commands_init(&threads->commands, view->workspace->profile, (size_t)most * 3 / 4);
        threads->commands_shape = view->workspace->shape;
        threads->commands_width = most;
    }
    threads->name_width = LEAST_NAME_WIDTH;
    for (size_t row = 1; row < threads->tree.tasks.count; row++) {
        const int width = indent_of(&threads->tree.tasks.items[row]) +
                          (int)strnlen(row_text(view, row), (size_t)most);
        threads->name_width = CLAMP(width, threads->name_width, most);
    }
    threads->columns = MAX(view->width - FIGURES_WIDTH - threads->name_width, 1);
    threads->column_time = duration / (uint64_t)threads->columns + 1;
    threads->time_cursor = MIN(threads->time_cursor, threads->columns - 1);
}

static struct moment *moments_of(const struct threads_view *threads, size_t row)
{
    return &threads->moments.items[row * (size_t)threads->columns];
}

static size_t column_at(const struct threads_view *threads, uint64_t time)
{
    return MIN(time / threads->column_time, (uint64_t)threads->columns - 1);
}

static void add_waiting(struct threads_view *threads, size_t row, uint64_t start, uint64_t end)
{
    for (size_t column = column_at(threads, start); column <= column_at(threads, end); column++)
        moments_of(threads, row)[column].waits = true;
}

/* A column shows what is live at its end. So each block is a step up, and a step down again. */
static void add_levels(struct threads_view *threads)
{
    const struct workspace *workspace = threads->view.workspace;
    const struct profile *profile = workspace->profile;
    const bool counts = profile->value_types[workspace->value].role == VALUE_LIVE_BLOCKS;
    for (size_t i = 0; i < profile->blocks.count; i++) {
        const struct profile_sample sample = profile_sample_at(profile, i);
        const struct profile_block *block = &profile->blocks.items[i];
        const size_t row = threads->tree.task_of_thread[sample.thread];
        if (!row || !block->bytes || !workspace->selector.stack_kept[sample.stack])
            continue;
        const double amount = (double)(counts ? block->count : block->bytes);
        moments_of(threads, row)[column_at(threads, sample.time)].running += amount;
        if (block->end / threads->column_time + 1 < (uint64_t)threads->columns ||
            !profile_values(profile, i)[profile_value_with_role(profile, VALUE_LIVE)])
            moments_of(threads, row)[column_at(threads, block->end)].running -= amount;
    }
    for (size_t row = 1; row < threads->tree.tasks.count; row++)
        for (int column = 1; column < threads->columns; column++)
            moments_of(threads, row)[column].running +=
                moments_of(threads, row)[column - 1].running;
}

static void add_samples(struct threads_view *threads)
{
    const struct workspace *workspace = threads->view.workspace;
    const struct profile *profile = workspace->profile;
    const size_t sampled = profile_sampled_value(profile);
    const size_t running = profile_value_has_waits(profile, workspace->value) && sampled != NO_VALUE
                               ? sampled
                               : workspace->value;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct profile_sample sample = profile_sample_at(profile, i);
        const size_t row = threads->tree.task_of_thread[sample.thread];
        const uint64_t wait = (uint64_t)profile_wait_of(profile, i);
        if (!row || !workspace->selector.stack_kept[sample.stack])
            continue;
        if (wait)
            add_waiting(threads, row, excess(sample.time, wait), sample.time);
        else
            moments_of(threads, row)[column_at(threads, sample.time)].running +=
                (double)profile_values(profile, i)[running];
    }
}

/* Where waits were not recorded, a process that is there and does not run must be waiting. */
static void add_lifetimes(struct threads_view *threads)
{
    for (size_t row = 1; row < threads->tree.tasks.count; row++) {
        const struct task *task = &threads->tree.tasks.items[row];
        if (task->end > task->start)
            add_waiting(threads, row, task->start, task->end);
    }
}

static enum scale scale_of(const struct threads_view *threads, size_t row)
{
    return !row                                       ? SCALE_ALL
           : threads->tree.tasks.items[row].is_thread ? SCALE_THREADS
                                                      : SCALE_PROCESSES;
}

/* A thread counts for its process, and that for all. */
static void sum_up(struct threads_view *threads)
{
    memset(threads->busiest, 0, sizeof threads->busiest);
    for (size_t row = threads->tree.tasks.count; row-- > 0;) {
        const struct task *task = &threads->tree.tasks.items[row];
        const struct moment *own = moments_of(threads, row);
        struct moment *sums = moments_of(threads, task->process ? 0 : task->parent);
        double *busiest = &threads->busiest[scale_of(threads, row)];
        for (int column = 0; column < threads->columns; column++) {
            *busiest = MAX(*busiest, own[column].running);
            sums[column].running += row ? own[column].running : 0;
            sums[column].waits |= own[column].waits;
        }
    }
    threads->busiest[SCALE_PROCESSES] =
        MAX(threads->busiest[SCALE_PROCESSES], threads->busiest[SCALE_THREADS]);
}

static void rebuild(struct view *view)
{
    struct threads_view *threads = self(view);
    const struct workspace *workspace = view->workspace;
    view->row_count = threads->moments.count = 0;
    if (!workspace->profile->timed) {
        view->notice = xstrdup(
            "A comparison has no timeline. Choose threads or times with --thread and --time.");
        return;
    }
    lay_out(threads, grow_tree(threads));
    const size_t count = threads->tree.tasks.count;
    VEC_EXTEND_TO(&threads->moments, count * (size_t)threads->columns);
    (shows_levels(workspace) ? add_levels : add_samples)(threads);
    if (!profile_has_waits(workspace->profile) && profile_times_cpu(workspace->profile) &&
        !workspace->label && !workspace->selection.focus && !workspace->selection.ignore)
        add_lifetimes(threads);
    sum_up(threads);
    idmap_clear(&threads->chosen);
    VEC_FOR (tid, &workspace->selection.tids)
        idmap_put(&threads->chosen, *tid, true);
    view->row_count = count > 1 ? count : 0;
}

static uint64_t cursor_time(const struct threads_view *threads)
{
    return (uint64_t)threads->time_cursor * threads->column_time;
}

static void paint_heading(struct view *view, struct pen pen)
{
    const struct threads_view *threads = self(view);
    pen_printf(&pen, STYLE_HEADING, "    %-*s %7s %8s ", threads->name_width,
               threads->order == TASKS_BY_START ? "Thread by start" : "Thread", "ID", "Total");
    const struct workspace *workspace = view->workspace;
    AUTO_BUF struct buf label = {0};
    buf_add_text(&label, format_duration(cursor_time(threads)).text);
    if (shows_levels(workspace) && view->row_count)
        buf_printf(&label, ": %s",
                   format_value(workspace->profile, workspace->value,
                                (int64_t)CLAMP(moments_of(threads, 0)[threads->time_cursor].running,
                                               0, 0x1p62))
                       .text);
    const int time_width = (int)label.size + 1;
    if (threads->time_cursor + time_width < threads->columns)
        pen_printf(&pen, STYLE_KEY, "%*sv %s", threads->time_cursor, "", buf_text(&label));
    else
        pen_printf(&pen, STYLE_KEY, "%*s v", threads->time_cursor - 1, buf_text(&label));
}

/* The threads that a row stands for. A process without any stands for its descendants'. */
static void list_tids(const struct task_tree *tree, size_t row, bool with_descendants,
                      u32_vec *tids)
{
    const size_t end = task_tree_end_of(tree, row);
    for (size_t i = row; i < end; i++) {
        const struct task *task = &tree->tasks.items[i];
        if (i > row && task->process && !with_descendants && tids->count)
            break;
        with_descendants |= i > row && task->process;
        if (task->is_thread)
            VEC_PUSH(tids, task->id);
    }
}

static bool are_chosen(const struct threads_view *threads, const u32_vec *tids)
{
    VEC_FOR (tid, tids)
        if (!idmap_get(&threads->chosen, *tid))
            return false;
    return true;
}

static void paint_moments(const struct threads_view *threads, size_t row, bool is_shown,
                          struct pen pen)
{
    const struct selector *selector = &threads->view.workspace->selector;
    const double busiest = threads->busiest[scale_of(threads, row)];
    for (int column = 0; column < threads->columns; column++) {
        const struct moment moment = moments_of(threads, row)[column];
        const uint64_t time = (uint64_t)column * threads->column_time;
        const bool counts = is_shown && time >= selector->from && time < selector->to;
        if (moment.running > 0) {
            const int level = (int)MIN(moment.running / busiest * 7 + 0.5, 7);
            pen_symbol(&pen, counts ? STYLE_BAR : STYLE_DIM, LOWEST_BLOCK + (uint32_t)level,
                       "..::||##"[level]);
        } else {
            pen_symbol(&pen, STYLE_DIM, moment.waits ? WAITING_LINE : ' ',
                       moment.waits ? '-' : ' ');
        }
    }
}

static void paint_row(struct view *view, size_t row, struct pen pen)
{
    const struct threads_view *threads = self(view);
    const struct workspace *workspace = view->workspace;
    const struct task *task = &threads->tree.tasks.items[row];
    AUTO_VEC u32_vec tids = {0};
    if (row)
        list_tids(&threads->tree, row, false, &tids);
    const bool is_chosen = row ? are_chosen(threads, &tids) : !threads->chosen.count;
    pen_printf(&pen, STYLE_KEY, "[%c] %*s", is_chosen ? 'x' : ' ', indent_of(task), "");
    pen_column(&pen, !task->process && task->parent ? STYLE_DIM : STYLE_PLAIN,
               threads->name_width - indent_of(task), row_text(view, row));
    pen_printf(&pen, STYLE_DIM, " %7.0u ", task->id);
    pen_printf(&pen, STYLE_PLAIN, "%8s ",
               task->cost ? format_value(workspace->profile, workspace->value, task->cost).text
                          : "");
    paint_moments(threads, row, is_chosen || !threads->chosen.count, pen);
}

static void toggle(struct threads_view *threads, bool with_descendants)
{
    AUTO_VEC u32_vec tids = {0};
    list_tids(&threads->tree, threads->view.cursor, with_descendants, &tids);
    const bool drops = are_chosen(threads, &tids);
    VEC_FOR (tid, &tids) {
        if (drops)
            idmap_remove(&threads->chosen, *tid);
        else
            idmap_put(&threads->chosen, *tid, true);
    }
    u32_vec *chosen = &threads->view.workspace->selection.tids;
    chosen->count = 0;
    IDMAP_FOR (entry, &threads->chosen)
        if (threads->view.cursor && entry->key)
            VEC_PUSH(chosen, (uint32_t)entry->key);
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
    if (action == ACTION_SORT) {
        threads->order = threads->order == TASKS_BY_COST ? TASKS_BY_START : TASKS_BY_COST;
        view_remember_cursor(view);
        return view->is_stale = true;
    }
    if (action == ACTION_TOGGLE || action == ACTION_OPEN) {
        toggle(threads, action == ACTION_OPEN);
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
    const int column = x - FIGURES_WIDTH - self(view)->name_width;
    if (column >= 0)
        self(view)->time_cursor = MIN(column, self(view)->columns - 1);
}

static uint64_t row_key(const struct view *view, size_t row)
{
    const struct task *task = &self(view)->tree.tasks.items[row];
    return idmap_pair(task->process != 0, task->id);
}

static void deinit(struct view *view)
{
    task_tree_deinit(&self(view)->tree);
    short_commands_deinit(&self(view)->commands);
    idmap_deinit(&self(view)->chosen);
    VEC_FREE(&self(view)->moments);
}

struct view *threads_view_create(void)
{
    static const struct hint hints[] = {{ACTION_TOGGLE, "choose"}, {ACTION_SORT, "order"},
                                        {ACTION_RIGHT, "time"},    {ACTION_RANGE_FROM, "from"},
                                        {ACTION_RANGE_TO, "to"},   {ACTION_CLEAR, "clear"},
                                        {ACTION_BACK, "back"},     {0}};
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

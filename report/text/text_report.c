#include "report/text/text_report.h"

#include "format/base/units.h"
#include "format/event/event.h"
#include "format/event/wait_keys.h"
#include "format/profile/frame_name.h"
#include "format/profile/values.h"
#include "report/query/other_events.h"
#include "report/query/wait_summary.h"
#include "report/text/event_columns.h"
#include "report/text/quality/findings.h"
#include "report/text/quality_text.h"
#include "report/text/value_text.h"

#define MAX_MODULE_WIDTH 24
#define MAX_INDENTED_LEVELS 40

void text_write_header(const struct profile *profile, struct output *out)
{
    AUTO_QUALITY_TEXT struct quality_text text;
    quality_text_init(&text, profile);
    AUTO_VEC text_vec lines = {0};
    quality_text_lines(&text, &lines);
    for (size_t i = 0; i < lines.count; i++)
        buf_printf(&out->buf, "%s%s\n", i < lines.count - text.findings.count ? "" : "  ",
                   lines.items[i]);
    buf_add_byte(&out->buf, '\n');
}

/* A weighed tree, and the columns that show it. */
struct sheet {
    const struct calltree *tree;
    const struct other_events *others;
    struct event_columns columns;
};

static void add_cost(struct buf *out, const struct calltree *tree, size_t value, int width,
                     int64_t amount)
{
    buf_printf(out, "%6s %*s  ", format_percent(amount, tree->nodes.items[0].total).text, width,
               format_value(tree->profile, value, amount).text);
}

static void add_costs(struct buf *out, const struct sheet *sheet, int64_t first, int64_t second)
{
    add_cost(out, sheet->tree, sheet->columns.chosen, sheet->columns.chosen_width, first);
    add_cost(out, sheet->tree, sheet->columns.chosen, sheet->columns.chosen_width, second);
}

/* With several events, a line above names them. `caption` says which cost the others show. */
static void add_cost_headings(struct buf *out, const struct sheet *sheet, const char *first,
                              const char *second, const char *caption)
{
    const struct event_columns *columns = &sheet->columns;
    const struct profile *profile = columns->profile;
    const int width = SHARE_WIDTH + columns->chosen_width;
    if (columns->count) {
        AUTO_FREE char *name =
            printable(profile_text(profile, profile->value_types[columns->chosen].name));
        if ((int)strlen(name) <= width)
            buf_printf(out, "%*s  %*s  ", width, name, width, name);
        else
            buf_printf(out, "%*.*s  ", 2 * width + 2, 2 * width + 2, name);
        event_columns_add_names(columns, out);
        out->size -= strlen("  ");
        buf_add_byte(out, '\n');
    }
    buf_printf(out, "%*s  %*s  ", width, first, width, second);
    event_columns_add_captions(columns, caption, out);
}

static int characters_in(const char *text)
{
    int count = 0;
    for (; *text; count++)
        utf8_next(&text);
    return count;
}

static void add_module(struct buf *out, const struct calltree *tree, uint32_t frame_name, int width)
{
    AUTO_BUF struct buf name = {0};
    text_add_printable(&name,
                       module_name(tree->profile, tree->frame_names.items[frame_name].module));
    const char *text = buf_text(&name);
    const bool is_cut = characters_in(text) > width;
    int column = 0;
    for (; *text && column < width - 2 * is_cut; column++)
        utf8_add(out, utf8_next(&text));
    buf_printf(out, "%-*s  ", width - column, is_cut ? ".." : "");
}

const char *key_heading(enum frame_key key)
{
    static const char *const headings[] = {[KEY_FUNCTION] = "Function",
                                           [KEY_LINE] = "Line",
                                           [KEY_FILE] = "File",
                                           [KEY_MODULE] = "Module",
                                           [KEY_PACKAGE] = "Package"};
    return headings[key];
}

const char *row_heading(const struct text_options *options)
{
    static const char *const headings[] = {[GROUP_BY_PROCESS] = "Process",
                                           [GROUP_BY_THREAD] = "Thread",
                                           [GROUP_BY_COMMAND] = "Command",
                                           [GROUP_BY_CGROUP] = "Cgroup",
                                           [GROUP_BY_LABEL] = "Label"};
    if (options->label && strcmp(options->label, WAIT_KEY) == 0)
        return "Wait";
    return options->owner ? headings[options->owner] : key_heading(options->key);
}

static void write_rows(const struct sheet *sheet, const struct event_table *events,
                       const cost_vec *costs, const char *heading,
                       const struct text_options *options, struct output *out)
{
    const struct calltree *tree = sheet->tree;
    const bool by_total = options->order == ORDER_TOTAL;
    const size_t shown = options->rows ? MIN(options->rows, costs->count) : costs->count;
    size_t width = 0;
    for (size_t i = 0; i < shown; i++)
        width = MAX(
            width, strlen(module_name(tree->profile,
                                      tree->frame_names.items[costs->items[i].frame_name].module)));
    width = width ? CLAMP(width, strlen("Module"), (size_t)MAX_MODULE_WIDTH) : 0;

    add_cost_headings(&out->buf, sheet, "Self", "Total", by_total ? "Total" : "Self");
    if (width)
        buf_printf(&out->buf, "%-*s  ", (int)width, "Module");
    buf_printf(&out->buf, "%s\n", heading);
    for (size_t i = 0; i < shown; i++) {
        const struct cost *cost = &costs->items[i];
        const struct event_costs others = event_table_row(events, *cost);
        add_costs(&out->buf, sheet, cost->self, cost->total);
        event_columns_add_cells(&sheet->columns, by_total ? others.total : others.self, &out->buf);
        if (width)
            add_module(&out->buf, tree, cost->frame_name, (int)width);
        buf_printf(&out->buf, "%s\n", tree->frame_names.items[cost->frame_name].text);
        output_spill(out);
    }
    if (shown < costs->count)
        buf_printf(&out->buf, "... and %s more; --top 0 shows all.\n",
                   format_count(costs->count - shown).text);
}

static void write_neighbours_of(const struct sheet *sheet, uint32_t frame_name,
                                enum direction direction, const struct text_options *options,
                                struct output *out)
{
    const struct calltree *tree = sheet->tree;
    const struct cost own = cost_of_frame_name(tree, frame_name);
    buf_printf(&out->buf, "%s of %s (self %s, total %s)\n",
               direction == CALLERS ? "Callers" : "Callees",
               tree->frame_names.items[frame_name].text,
               format_value(tree->profile, options->value, own.self).text,
               format_value(tree->profile, options->value, own.total).text);
    AUTO_VEC cost_vec costs = {0};
    costs_of_neighbours(tree, frame_name, direction, &costs);
    AUTO_EVENT_TABLE struct event_table events = {0};
    event_table_fill(&events, sheet->others, frame_name, direction, &costs);
    struct text_options by_total = *options;
    by_total.order = ORDER_TOTAL;
    if (costs.count)
        write_rows(sheet, &events, &costs, direction == CALLERS ? "Caller" : "Callee", &by_total,
                   out);
    else
        buf_add_text(&out->buf, "None.\n");
}

static struct error *write_neighbours(const struct sheet *sheet, const struct text_options *options,
                                      struct output *out)
{
    AUTO_VEC u32_vec frame_names = {0};
    if (options->neighbours_of[CALLERS])
        TRY(other_events_find_functions(sheet->others, options->neighbours_of[CALLERS],
                                        &frame_names));
    const size_t called_count = frame_names.count;
    if (options->neighbours_of[CALLEES])
        TRY(other_events_find_functions(sheet->others, options->neighbours_of[CALLEES],
                                        &frame_names));
    for (size_t i = 0; i < frame_names.count; i++) {
        buf_add_text(&out->buf, i ? "\n" : "");
        write_neighbours_of(sheet, frame_names.items[i], i < called_count ? CALLERS : CALLEES,
                            options, out);
    }
    return NULL;
}

static bool has_self(const struct sheet *sheet, uint32_t node)
{
    bool has = sheet->tree->nodes.items[node].self;
    for (size_t i = 0; i < sheet->others->count; i++)
        has |= sheet->others->twins[i].nodes.items[node].self != 0;
    return has;
}

/* The end of a run of calls by a function to itself and to nothing else. */
static uint32_t end_of_recursion(const struct sheet *sheet, uint32_t node, size_t *length,
                                 u32_vec *children)
{
    for (*length = 1;; ++*length) {
        calltree_children(sheet->tree, node, children);
        other_events_add_children(sheet->others, node, children);
        const struct call_node *nodes = sheet->tree->nodes.items;
        if (children->count != 1 || has_self(sheet, node) ||
            nodes[children->items[0]].frame_name != nodes[node].frame_name)
            return node;
        node = children->items[0];
    }
}

static void write_tree(const struct sheet *sheet, const struct text_options *options,
                       struct output *out)
{
    const struct calltree *tree = sheet->tree;
    struct row {
        uint32_t node, depth;
    };
    const double threshold = (double)tree->nodes.items[0].total * options->min_percent / 100;
    bool pruned = false;
    AUTO_VEC VEC(struct row) pending = {0};
    AUTO_VEC u32_vec children = {0};
    VEC_PUSH(&pending, {0, 0});
    add_cost_headings(&out->buf, sheet, "Total", "Self", "Total");
    buf_add_text(&out->buf, options->is_reversed ? "Function, then its callers\n" : "Call tree\n");
    while (pending.count && !out->write_error) {
        const struct row row = pending.items[--pending.count];
        size_t repeats;
        const uint32_t node = end_of_recursion(sheet, row.node, &repeats, &children);
        for (size_t i = children.count; i-- > 0;) {
            const int64_t total = tree->nodes.items[children.items[i]].total;
            if ((total && (double)total >= threshold) ||
                (sheet->others->count &&
                 100 * other_events_share(sheet->others, children.items[i]) >=
                     options->min_percent))
                VEC_PUSH(&pending, {children.items[i], row.depth + 1});
            else
                pruned = true;
        }
        if (!node)
            continue;
        add_costs(&out->buf, sheet, tree->nodes.items[node].total, tree->nodes.items[node].self);
        const struct event_costs others = other_events_of_node(sheet->others, node);
        event_columns_add_cells(&sheet->columns, others.total, &out->buf);
        buf_printf(&out->buf, "%*s", 2 * (int)MIN(row.depth - 1, (uint32_t)MAX_INDENTED_LEVELS),
                   "");
        if (row.depth - 1 > MAX_INDENTED_LEVELS)
            buf_printf(&out->buf, "[%u] ", row.depth);
        buf_add_text(&out->buf, calltree_frame_name(tree, node)->text);
        if (repeats > 1)
            buf_printf(&out->buf, " (%zu deep)", repeats);
        buf_add_byte(&out->buf, '\n');
        output_spill(out);
    }
    if (pruned)
        buf_printf(&out->buf, "Calls under %g%% are left out; --min-percent 0 shows all.\n",
                   options->min_percent);
}

static void write_answers(const struct answer_lines *lines, size_t rows, struct output *out)
{
    const size_t shown = rows ? MIN(rows, lines->rows.count) : lines->rows.count;
    for (size_t i = 0; i < shown; i++)
        buf_printf(&out->buf, "%s\n", lines->rows.items[i]);
    if (lines->idle)
        buf_printf(&out->buf, "%s; --idle shows them\n", lines->idle);
    buf_add_text(&out->buf, shown || lines->idle ? "\n" : "");
}

static void write_waits(const struct profile *profile, const struct selector *selector, size_t rows,
                        struct output *out)
{
    AUTO_CALLTREE struct calltree tree;
    calltree_init(&tree, profile, &(struct calltree_options){.key = KEY_FUNCTION});
    const size_t wait = profile_value_with_role(profile, VALUE_WAIT);
    calltree_weigh(&tree, wait, selector);
    AUTO_VEC wait_row_vec waits = {0};
    wait_summary_find(&tree, &waits);
    if (!waits.count)
        return;
    buf_printf(&out->buf, "%16s  %-24s  Function\n", "Waiting", "For");
    for (size_t i = 0; i < waits.count && (!rows || i < rows); i++) {
        add_cost(&out->buf, &tree, wait, AMOUNT_WIDTH, waits.items[i].time);
        buf_printf(&out->buf, "%-24s  %s\n", tree.frame_names.items[waits.items[i].reason].text,
                   tree.frame_names.items[waits.items[i].function].text);
    }
    buf_add_byte(&out->buf, '\n');
}

struct error *text_write_report(const struct profile *profile, const struct text_options *options,
                                struct output *out)
{
    AUTO_CALLTREE struct calltree tree;
    calltree_init(&tree, profile, &(struct calltree_options){.key = options->key});
    const bool has_neighbours = options->neighbours_of[CALLERS] || options->neighbours_of[CALLEES];
    CLEANUP(selector_deinit) struct selector without_idle = {0};
    const struct selector *selector = NULL;
    if (options->answers && options->answers->idle && !options->tree && !has_neighbours) {
        TRY(selector_init(&without_idle, profile,
                          &(struct selection){.idle_tids = &options->answers->idle_tids}));
        selector = &without_idle;
    }
    calltree_weigh(&tree, options->value, selector);
    AUTO_OTHER_EVENTS struct other_events others = {.tree = &tree};
    struct sheet sheet = {&tree, &others, event_columns_of(profile, options->value)};
    if (options->is_reversed) {
        calltree_reverse(&tree, options->min_percent);
        sheet.columns.count = 0;
    } else {
        other_events_init(&others, &tree, options->value, NULL);
    }
    text_write_header(profile, out);
    if (has_neighbours)
        return write_neighbours(&sheet, options, out);
    if (!tree.nodes.items[0].total && !others.count) {
        buf_add_text(&out->buf, "No samples.\n");
    } else if (options->tree) {
        write_tree(&sheet, options, out);
    } else {
        struct text_options table = *options;
        if (profile_has_waits(profile) && profile_value_has_waits(profile, options->value)) {
            table.rows -= options->shares_rows ? options->rows / 2 : 0;
            if (options->answers)
                write_answers(options->answers, table.rows, out);
            if (!options->is_blamed)
                write_waits(profile, selector, table.rows, out);
        } else if (options->answers) {
            write_answers(options->answers, 0, out);
        }
        const line_vec *own =
            options->answers && options->shares_rows && options->key == KEY_FUNCTION
                ? &options->answers->own
                : &(const line_vec){0};
        table.rows -= own->count ? own->count + 1 : 0;
        AUTO_VEC cost_vec costs = {0};
        costs_by_frame_name(&tree, &costs);
        costs_sort(&tree, options->order, &costs);
        AUTO_EVENT_TABLE struct event_table events = {0};
        event_table_fill(&events, &others, 0, CALLERS, &costs);
        write_rows(&sheet, &events, &costs, key_heading(options->key), &table, out);
        VEC_FOR (line, own)
            buf_printf(&out->buf, "%s%s\n", line == own->items ? "\n" : "", *line);
    }
    return NULL;
}

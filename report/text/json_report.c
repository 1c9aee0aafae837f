#include "report/text/json_report.h"

#include "format/profile/frame_name.h"
#include "report/query/other_events.h"
#include "report/text/event_columns.h"
#include "report/text/info.h"

struct rows {
    const struct calltree *tree;
    const struct other_events *others;
    struct event_columns columns;
};

static void begin_row(struct json *json, const char *key, const struct rows *rows, uint32_t name,
                      struct event_costs costs)
{
    const struct frame_name *frame_name = &rows->tree->frame_names.items[name];
    json_begin_object(json, key);
    json_string(json, "name", frame_name->text);
    if (frame_name->module)
        json_string(json, "module", module_name(rows->tree->profile, frame_name->module));
    json_integer(json, "self", costs.self[rows->columns.chosen]);
    json_integer(json, "total", costs.total[rows->columns.chosen]);
    event_columns_add_json(&rows->columns, costs.self, costs.total, json);
}

static void add_rows(struct json *json, const char *key, const struct rows *rows,
                     const struct event_table *events, const cost_vec *costs, size_t limit)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < costs->count && (!limit || i < limit); i++) {
        begin_row(json, NULL, rows, costs->items[i].frame_name,
                  event_table_row(events, costs->items[i]));
        json_end_object(json);
    }
    json_end_array(json);
}

/* Nesting would run thousands deep, which few JSON readers survive. */
static void add_nodes(struct json *json, const struct rows *rows, double min_percent)
{
    const struct calltree *tree = rows->tree;
    AUTO_FREE int64_t *numbers =
        NEW_ARRAY(int64_t, tree->nodes.count); /* one more than each row's index */
    int64_t count = 0;
    json_begin_array(json, "tree");
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        const double of_others = other_events_share(rows->others, i);
        if ((!node->total ||
             (double)node->total * 100 < min_percent * (double)tree->nodes.items[0].total) &&
            (of_others <= 0 || of_others * 100 < min_percent))
            continue;
        numbers[i] = ++count;
        begin_row(json, NULL, rows, node->frame_name, other_events_of_node(rows->others, i));
        if (node->parent)
            json_integer(json, "parent", numbers[node->parent] - 1);
        else
            json_null(json, "parent");
        json_end_object(json);
    }
    json_end_array(json);
}

static void add_neighbours_of(struct json *json, const struct rows *rows, uint32_t frame_name,
                              enum direction direction, size_t limit)
{
    begin_row(json, direction == CALLERS ? "callers_of" : "callees_of", rows, frame_name,
              other_events_of_frame_name(rows->others, frame_name));
    json_end_object(json);
    AUTO_VEC cost_vec costs = {0};
    costs_of_neighbours(rows->tree, frame_name, direction, &costs);
    AUTO_EVENT_TABLE struct event_table events = {0};
    event_table_fill(&events, rows->others, frame_name, direction, &costs);
    add_rows(json, direction == CALLERS ? "callers" : "callees", rows, &events, &costs, limit);
}

static struct error *add_neighbours(struct json *json, const struct rows *rows,
                                    const struct text_options *options)
{
    for (enum direction direction = CALLERS; direction <= CALLEES; direction++) {
        if (!options->neighbours_of[direction])
            continue;
        AUTO_VEC u32_vec found = {0};
        TRY(other_events_find_functions(rows->others, options->neighbours_of[direction], &found));
        add_neighbours_of(json, rows, found.items[0], direction, options->rows);
        if (found.count == 1)
            continue;
        json_begin_array(json,
                         direction == CALLERS ? "callers_of_namesakes" : "callees_of_namesakes");
        for (size_t i = 1; i < found.count; i++) {
            json_begin_object(json, NULL);
            add_neighbours_of(json, rows, found.items[i], direction, options->rows);
            json_end_object(json);
        }
        json_end_array(json);
    }
    return NULL;
}

void json_begin_report(const struct profile *profile, size_t value, int64_t total,
                       struct json *json)
{
    json_begin_object(json, NULL);
    json_string(json, "value", profile_text(profile, profile->value_types[value].name));
    json_string(json, "unit", profile_text(profile, profile->value_types[value].unit));
    json_integer(json, "total", total);
    info_add_quality_json(profile, json);
    info_add_events_json(profile, json);
}

struct error *json_write_report(const struct profile *profile, const struct text_options *options,
                                struct output *out)
{
    AUTO_CALLTREE struct calltree tree;
    calltree_init(&tree, profile, &(struct calltree_options){.key = options->key});
    calltree_weigh(&tree, options->value, NULL);
    AUTO_OTHER_EVENTS struct other_events others;
    other_events_init(&others, &tree, options->value, NULL);
    const struct rows rows = {&tree, &others, event_columns_of(profile, options->value)};
    struct json json = {.out = &out->buf, .indented = true};
    json_begin_report(profile, options->value, tree.nodes.items[0].total, &json);
    if (options->neighbours_of[CALLERS] || options->neighbours_of[CALLEES]) {
        TRY(add_neighbours(&json, &rows, options));
    } else if (options->tree) {
        add_nodes(&json, &rows, options->min_percent);
    } else {
        AUTO_VEC cost_vec costs = {0};
        costs_by_frame_name(&tree, &costs);
        costs_sort(&tree, options->order, &costs);
        AUTO_EVENT_TABLE struct event_table events = {0};
        event_table_fill(&events, &others, 0, CALLERS, &costs);
        add_rows(&json, "rows", &rows, &events, &costs, options->rows);
    }
    json_end_object(&json);
    return NULL;
}

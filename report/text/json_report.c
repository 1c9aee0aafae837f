#include "report/text/json_report.h"

#include "format/profile/frame_name.h"
#include "report/query/find_function.h"
#include "report/text/info.h"

static void begin_row(struct json *json, const char *key, const struct calltree *tree,
                      struct cost cost)
{
    const struct frame_name *frame_name = &tree->frame_names.items[cost.frame_name];
    json_begin_object(json, key);
    json_string(json, "name", frame_name->text);
    if (frame_name->module)
        json_string(json, "module", module_name(tree->profile, frame_name->module));
    json_integer(json, "self", cost.self);
    json_integer(json, "total", cost.total);
}

static void add_rows(struct json *json, const char *key, const struct calltree *tree,
                     const cost_vec *costs, size_t limit)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < costs->count && (!limit || i < limit); i++) {
        begin_row(json, NULL, tree, costs->items[i]);
        json_end_object(json);
    }
    json_end_array(json);
}

/* Nesting would run thousands deep, which few JSON readers survive. */
static void add_nodes(struct json *json, const struct calltree *tree, double min_percent)
{
    AUTO_FREE int64_t *numbers =
        NEW_ARRAY(int64_t, tree->nodes.count); /* one more than each row's index */
    int64_t count = 0;
    json_begin_array(json, "tree");
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        if (!node->total ||
            (double)node->total * 100 < min_percent * (double)tree->nodes.items[0].total)
            continue;
        numbers[i] = ++count;
        begin_row(json, NULL, tree, (struct cost){node->frame_name, node->self, node->total});
        if (node->parent)
            json_integer(json, "parent", numbers[node->parent] - 1);
        else
            json_null(json, "parent");
        json_end_object(json);
    }
    json_end_array(json);
}

static void add_neighbours_of(struct json *json, const struct calltree *tree, uint32_t frame_name,
                              enum direction direction, size_t limit)
{
    begin_row(json, direction == CALLERS ? "callers_of" : "callees_of", tree,
              cost_of_frame_name(tree, frame_name));
    json_end_object(json);
    AUTO_VEC cost_vec costs = {0};
    costs_of_neighbours(tree, frame_name, direction, &costs);
    add_rows(json, direction == CALLERS ? "callers" : "callees", tree, &costs, limit);
}

static struct error *add_neighbours(struct json *json, const struct calltree *tree,
                                    const struct text_options *options)
{
    for (enum direction direction = CALLERS; direction <= CALLEES; direction++) {
        if (!options->neighbours_of[direction])
            continue;
        AUTO_VEC u32_vec found = {0};
        TRY(find_functions(tree, options->neighbours_of[direction], &found));
        add_neighbours_of(json, tree, found.items[0], direction, options->rows);
        if (found.count == 1)
            continue;
        json_begin_array(json,
                         direction == CALLERS ? "callers_of_namesakes" : "callees_of_namesakes");
        for (size_t i = 1; i < found.count; i++) {
            json_begin_object(json, NULL);
            add_neighbours_of(json, tree, found.items[i], direction, options->rows);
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
}

struct error *json_write_report(const struct profile *profile, const struct text_options *options,
                                struct output *out)
{
    AUTO_CALLTREE struct calltree tree;
    calltree_init(&tree, profile, &(struct calltree_options){.key = options->key});
    calltree_weigh(&tree, options->value, NULL);
    struct json json = {.out = &out->buf, .indented = true};
    json_begin_report(profile, options->value, tree.nodes.items[0].total, &json);
    if (options->neighbours_of[CALLERS] || options->neighbours_of[CALLEES]) {
        TRY(add_neighbours(&json, &tree, options));
    } else if (options->tree) {
        add_nodes(&json, &tree, options->min_percent);
    } else {
        AUTO_VEC cost_vec costs = {0};
        costs_by_frame_name(&tree, &costs);
        costs_sort(&tree, options->order, &costs);
        add_rows(&json, "rows", &tree, &costs, options->rows);
    }
    json_end_object(&json);
    return NULL;
}

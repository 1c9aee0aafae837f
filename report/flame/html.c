#include "report/flame/html.h"

#include "format/base/json.h"
#include "format/profile/frame_category.h"
#include "format/profile/frame_name.h"
#include "format/profile/values.h"
#include "report/flame/assets.h"
#include "report/flame/layout.h"

struct page {
    const struct profile *profile;
    const struct html_options *options;
    struct selector selector;
    struct calltree tree;
    struct json json;
    struct output *out;
};

static void add_frame_names(struct page *page)
{
    struct json *json = &page->json;
    json_begin_array(json, "categories");
    for (size_t i = 0; i < CATEGORY_COUNT; i++) {
        json_begin_object(json, NULL);
        json_string(json, "name", frame_categories[i].name);
        json_integer(json, "colour", frame_categories[i].colour);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "labels"); /* each is a name, a module, a category and a colour */
    VEC_FOR (frame_name, &page->tree.frame_names) {
        const bool is_root = frame_name == page->tree.frame_names.items;
        const char *text = is_root ? "all" : frame_name->text;
        const enum frame_category category =
            is_root ? CATEGORY_OTHER : frame_category_of(page->profile, frame_name->frame.function);
        json_begin_array(json, NULL);
        json_string(json, NULL, text);
        json_string(json, NULL, module_name(page->profile, frame_name->module));
        json_integer(json, NULL, category);
        json_integer(json, NULL, frame_colour(category, text));
        json_end_array(json);
        output_spill(page->out);
    }
    json_end_array(json);
}

/* A depth and a frame name for each node, before its children. Returns the places that they got. */
static uint32_t *add_nodes(struct page *page)
{
    struct visit {
        uint64_t order;
        uint32_t node, depth;
    };
    const struct call_node *nodes = page->tree.nodes.items;
    AUTO_FREE uint32_t *ranks = flame_rank_frame_names(&page->tree);
    uint32_t *places = NEW_ARRAY(uint32_t, page->tree.nodes.count);
    AUTO_VEC VEC(struct visit) pending = {0};
    VEC_PUSH(&pending, {0});
    json_begin_array(&page->json, "nodes");
    for (uint32_t place = 0; pending.count; place++) {
        const struct visit visit = pending.items[--pending.count];
        const size_t first = pending.count;
        places[visit.node] = place;
        json_integer(&page->json, NULL, visit.depth);
        json_integer(&page->json, NULL, nodes[visit.node].frame_name);
        for (uint32_t child = nodes[visit.node].first_child; child;
             child = nodes[child].next_sibling)
            VEC_PUSH(&pending,
                     {UINT32_MAX - ranks[nodes[child].frame_name], child, visit.depth + 1});
        sort_by_key(pending.items + first, pending.count - first, sizeof visit, 0);
        output_spill(page->out);
    }
    json_end_array(&page->json);
    return places;
}

/* A thread, a node and the values, for each pair of those that has samples. */
static void add_sums(struct page *page, const uint32_t *places, const char *key, bool of_idle)
{
    struct sum {
        uint32_t thread, place;
    };
    const struct profile *profile = page->profile;
    const size_t count = profile->value_count;
    CLEANUP(idmap_deinit) struct idmap numbers = {0};
    AUTO_VEC VEC(struct sum) sums = {0};
    AUTO_VEC VEC(int64_t) values = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        if (selector_finds_idle(&page->selector, profile, i) != of_idle)
            continue;
        const struct sum sum = {profile->samples.items[i].thread,
                                places[page->tree.node_of_stack[profile->samples.items[i].stack]]};
        if (!idmap_get(&numbers, idmap_pair(sum.thread, sum.place))) {
            VEC_PUSH(&sums, sum);
            VEC_EXTEND_TO(&values, sums.count * count);
            idmap_put(&numbers, idmap_pair(sum.thread, sum.place), sums.count);
        }
        const size_t first = (idmap_get(&numbers, idmap_pair(sum.thread, sum.place)) - 1) * count;
        for (size_t value = 0; value < count; value++)
            values.items[first + value] =
                value_add(values.items[first + value], profile_values(profile, i)[value]);
    }
    json_begin_array(&page->json, key);
    for (size_t i = 0; i < sums.count; i++) {
        json_integer(&page->json, NULL, sums.items[i].thread);
        json_integer(&page->json, NULL, sums.items[i].place);
        for (size_t value = 0; value < count; value++)
            json_integer(&page->json, NULL, values.items[i * count + value]);
        output_spill(page->out);
    }
    json_end_array(&page->json);
}

static void add_waits(struct page *page)
{
    const struct answer_lines *answers = page->options->answers;
    json_begin_array(&page->json, "waits");
    for (size_t i = 0; answers && i < answers->rows.count; i++)
        json_string(&page->json, NULL, answers->rows.items[i]);
    json_end_array(&page->json);
    json_string(&page->json, "idle", answers && answers->idle ? answers->idle : "");
}

static void add_samples(struct page *page, const uint32_t *places)
{
    const struct profile *profile = page->profile;
    struct json *json = &page->json;
    json_begin_array(json, "threads");
    VEC_FOR (thread, &profile->threads) {
        AUTO_FREE char *name = thread_title(profile, thread);
        json_string(json, NULL, name);
    }
    json_end_array(json);
    json_begin_array(json, "values");
    for (size_t i = 0; i < profile->value_count; i++) {
        json_begin_object(json, NULL);
        json_string(json, "name", profile_text(profile, profile->value_types[i].name));
        json_string(json, "unit", profile_text(profile, profile->value_types[i].unit));
        json_integer(json, "scale", profile_value_scale(profile, i));
        json_end_object(json);
    }
    json_end_array(json);
    json_integer(json, "defaultValue", (int64_t)profile->default_value);
    add_sums(page, places, "samples", false);
    add_sums(page, places, "idleSamples", true);
}

static void add_data(struct page *page)
{
    json_begin_object(&page->json, NULL);
    json_begin_array(&page->json, "header");
    VEC_FOR (line, page->options->header)
        json_string(&page->json, NULL, *line);
    json_end_array(&page->json);
    add_waits(page);
    add_frame_names(page);
    AUTO_FREE uint32_t *places = add_nodes(page);
    add_samples(page, places);
    json_end_object(&page->json);
}

/* Adds the template up to a marker, and returns what follows that. */
static const char *add_until(struct buf *out, const char *rest, const char *marker)
{
    const char *found = strstr(rest, marker);
    buf_add(out, rest, (size_t)(found - rest));
    return found + strlen(marker);
}

void html_write(const struct profile *profile, const struct html_options *options,
                struct output *out)
{
    struct page page = {.profile = profile, .options = options, .json.out = &out->buf, .out = out};
    if (options->answers && options->answers->idle) /* with no patterns, it cannot fail */
        error_destroy(
            selector_init(&page.selector, profile,
                          &(struct selection){.idle_tids = &options->answers->idle_tids}));
    calltree_init(&page.tree, profile,
                  &(struct calltree_options){.key = options->with_lines ? KEY_LINE : KEY_FUNCTION});
    const char *rest = add_until(&out->buf, page_html, "@STYLE@");
    buf_add_text(&out->buf, page_css);
    rest = add_until(&out->buf, rest, "@DATA@");
    add_data(&page);
    rest = add_until(&out->buf, rest, "@SCRIPT@");
    buf_add_text(&out->buf, page_js);
    buf_add_text(&out->buf, rest);
    calltree_deinit(&page.tree);
    selector_deinit(&page.selector);
}

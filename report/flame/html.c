#include "report/flame/html.h"

#include "format/base/json.h"
#include "format/profile/frame_category.h"
#include "format/profile/frame_name.h"
#include "format/profile/values.h"
#include "report/flame/assets.h"
#include "report/flame/layout.h"
#include "report/flame/page_samples.h"

#define SOURCES_BY_EACH_ORDER 20
#define MAX_SOURCE_ROWS 400

struct page {
    const struct profile *profile;
    const struct html_options *options;
    struct selector selector;
    struct calltree tree;
    struct packages packages;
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
    json_integer(json, "ownCategory", CATEGORY_OWN);
    json_begin_array(json,
                     "labels"); /* each is a name, a module, a category, a colour and a package */
    VEC_FOR (frame_name, &page->tree.frame_names) {
        const bool is_root = frame_name == page->tree.frame_names.items;
        const char *text = is_root ? "all" : frame_name->text;
        const enum frame_category category =
            is_root ? CATEGORY_OTHER
                    : flame_category(page->profile, &page->packages, frame_name->frame.function);
        json_begin_array(json, NULL);
        json_string(json, NULL, text);
        json_string(json, NULL, module_name(page->profile, frame_name->module));
        json_integer(json, NULL, category);
        json_integer(json, NULL, frame_colour(category, text));
        const char *package = page->packages.name[frame_name->frame.function];
        json_string(json, NULL, package ? package : "");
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

static void add_source(struct page *page, uint32_t frame_name)
{
    CLEANUP(listing_deinit) struct listing listing = {0};
    struct error *error = list_source(&listing, &page->tree, frame_name, page->options->listing);
    AUTO_FREE char *key = xasprintf("%u", frame_name);
    json_begin_array(&page->json, key);
    for (size_t i = 0; i < MIN(listing.rows.count, (size_t)MAX_SOURCE_ROWS) && !error; i++) {
        const struct listing_row *row = &listing.rows.items[i];
        json_begin_array(&page->json, NULL);
        json_integer(&page->json, NULL, row->kind == ROW_CODE ? (int64_t)row->position : 0);
        json_integer(&page->json, NULL, row->self);
        json_integer(&page->json, NULL, row->total);
        json_string(&page->json, NULL, row->text);
        json_end_array(&page->json);
    }
    json_end_array(&page->json);
    error_destroy(error);
}

/* Of the dearest functions by their own cost, and of the user's by their total. */
static void add_sources(struct page *page)
{
    json_begin_object(&page->json, "sources");
    if (page->options->listing && page->tree.key == KEY_FUNCTION) {
        calltree_weigh(&page->tree, page->profile->default_value, NULL);
        AUTO_VEC cost_vec costs = {0};
        costs_by_frame_name(&page->tree, &costs);
        AUTO_FREE bool *is_added = NEW_ARRAY(bool, page->tree.frame_names.count);
        for (enum cost_order order = ORDER_SELF; order <= ORDER_TOTAL; order++) {
            costs_sort(&page->tree, order, &costs);
            for (size_t i = 0, added = 0; i < costs.count && added < SOURCES_BY_EACH_ORDER; i++) {
                const uint32_t name = costs.items[i].frame_name,
                               function = page->tree.frame_names.items[name].frame.function;
                if (is_added[name] || !page->profile->functions.items[function].file ||
                    !(order == ORDER_SELF ? costs.items[i].self > 0
                                          : page->packages.is_own[function]))
                    continue;
                add_source(page, name);
                is_added[name] = true;
                added++;
            }
        }
    }
    json_end_object(&page->json);
}

/* What the page needs to tell noise as diff does. */
static void add_noise(struct page *page)
{
    const struct diff *diff = page->options->diff;
    json_bool(&page->json, "isDiff", diff);
    json_number(&page->json, "margin", diff ? diff->margin : 0);
    json_begin_array(&page->json, "periods");
    for (size_t i = 0; i < page->profile->value_count; i++)
        json_number(&page->json, NULL,
                    diff ? (double)diff->periods[i] / (double)diff->runs[i]
                         : (double)profile_period_of(page->profile, i));
    json_end_array(&page->json);
}

static void add_waits(struct page *page)
{
    const struct answer_lines *answers = page->options->answers;
    json_begin_array(&page->json, "waits");
    for (size_t i = 0; answers && i < answers->rows.count; i++)
        json_string(&page->json, NULL, answers->rows.items[i]);
    for (size_t i = 0; answers && i < answers->own.count; i++)
        json_string(&page->json, NULL, answers->own.items[i]);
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
    json_begin_array(json, "processOfThread");
    VEC_FOR (thread, &profile->threads) {
        const struct profile_process *process = &profile->processes.items[thread->process];
        AUTO_FREE char *name =
            xasprintf("%s (pid %u)", profile_text(profile, process->name), process->pid);
        json_string(json, NULL, process->pid ? name : "all");
    }
    json_end_array(json);
    json_begin_array(json, "values");
    for (size_t i = 0; i < profile->value_count; i++) {
        json_begin_object(json, NULL);
        json_string(json, "name", profile_text(profile, profile->value_types[i].name));
        json_string(json, "unit", profile_text(profile, profile->value_types[i].unit));
        json_integer(json, "scale", profile_value_scale(profile, i));
        json_bool(json, "isLevel", profile->value_types[i].is_level && profile->blocks.count);
        json_end_object(json);
    }
    json_end_array(json);
    json_integer(json, "defaultValue", (int64_t)profile->default_value);
    json_number(json, "unixTime", (double)profile->origin.unix_time);
    page_samples_add(&(struct page_samples){&page->tree, places, &page->selector, json, page->out});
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
    add_noise(page);
    add_sources(page);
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
                  &(struct calltree_options){.key = options->with_lines ? KEY_LINE : KEY_FUNCTION,
                                             .ignores_modules = options->diff});
    packages_init(&page.packages, profile);
    const char *rest = add_until(&out->buf, page_html, "@STYLE@");
    buf_add_text(&out->buf, page_css);
    rest = add_until(&out->buf, rest, "@DATA@");
    add_data(&page);
    rest = add_until(&out->buf, rest, "@SCRIPT@");
    buf_add_text(&out->buf, page_js);
    buf_add_text(&out->buf, rest);
    packages_deinit(&page.packages);
    calltree_deinit(&page.tree);
    selector_deinit(&page.selector);
}

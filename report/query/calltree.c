#include "report/query/calltree.h"

#include "format/base/text.h"
#include "format/profile/frame_name.h"
#include "report/query/identity/other_names.h"
#include "report/query/mine/packages.h"

/* Large trees are read in no order, so loops ask this many steps early for what they will need. */
enum {
    AHEAD = 16
};

struct builder {
    struct calltree *tree;
    const struct calltree_options *options;
    struct idmap frame_names, nodes;
    struct buf raw, printable;
    struct packages packages;
};

static void add_raw_text(struct builder *builder, struct profile_frame frame)
{
    const struct profile *profile = builder->tree->profile;
    const struct profile_function *function = &profile->functions.items[frame.function];
    const enum frame_key key = builder->options->key;
    if (key == KEY_FILE && function->file && builder->options->file_labels)
        buf_add_text(&builder->raw, file_label(builder->options->file_labels,
                                               profile_text(profile, function->file)));
    else if (key == KEY_FILE && function->file)
        buf_add_text(&builder->raw, profile_text(profile, function->file));
    else if (key == KEY_FILE && function->module)
        buf_printf(&builder->raw, "[no source: %s]", module_name(profile, function->module));
    else if (key == KEY_PACKAGE && builder->packages.name[frame.function])
        buf_add_text(&builder->raw, builder->packages.name[frame.function]);
    else if (key == KEY_MODULE && function->module)
        buf_add_text(&builder->raw, module_name(profile, function->module));
    else
        add_frame_name(&builder->raw, profile, frame,
                       (key == KEY_LINE ? NAME_WITH_LINE : 0) |
                           (builder->options->ignores_modules ? 0 : NAME_BESIDE_MODULE));
}

static uint32_t find_frame_name(struct builder *builder, struct profile_frame frame)
{
    struct calltree *tree = builder->tree;
    const struct calltree_options *options = builder->options;
    builder->raw.size = builder->printable.size = 0;
    add_raw_text(builder, frame);
    text_add_printable(&builder->printable,
                       builder->raw.size ? buf_text(&builder->raw) : "[unknown]");
    char *text = buf_text(&builder->printable);
    for (char *at = text; options->avoids_semicolons && (at = strchr(at, ';'));)
        *at = ',';

    const bool per_module =
        !options->ignores_modules && (options->key == KEY_FUNCTION || options->key == KEY_LINE);
    const uint32_t module = per_module ? tree->profile->functions.items[frame.function].module : 0;
    /* Builds of one program in merged profiles are one module to the reader. */
    const uint64_t key =
        idmap_pair(strtab_intern(&tree->texts, text), tree->profile->modules.items[module].path);
    uint32_t frame_name = (uint32_t)idmap_get(&builder->frame_names, key);
    if (!frame_name) {
        frame_name = (uint32_t)tree->frame_names.count;
        VEC_PUSH(&tree->frame_names,
                 {strtab_text(&tree->texts, (uint32_t)(key >> 32)), module, frame});
        idmap_put(&builder->frame_names, key, frame_name);
    }
    return frame_name;
}

static void frame_name_frames(struct builder *builder)
{
    struct calltree *tree = builder->tree;
    const struct profile *profile = tree->profile;
    AUTO_FREE uint32_t *frame_name_of_function = NEW_ARRAY(uint32_t, profile->functions.count);
    for (size_t i = 1; i < profile->frames.count; i++) {
        const struct profile_frame frame = profile->frames.items[i];
        if (builder->options->frame_hidden && builder->options->frame_hidden[i])
            continue;
        if (!frame_name_of_function[frame.function] || builder->options->key == KEY_LINE)
            frame_name_of_function[frame.function] = find_frame_name(builder, frame);
        tree->frame_name_of_frame[i] = frame_name_of_function[frame.function];
    }
}

/* The node or one of its nearest ancestors, if it has the frame name. Otherwise 0. */
static uint32_t find_above(const struct calltree *tree, uint32_t node, uint32_t frame_name,
                           int reach)
{
    for (; node && reach > 0; node = tree->nodes.items[node].parent, reach--)
        if (tree->nodes.items[node].frame_name == frame_name)
            return node;
    return 0;
}

static uint32_t find_child(struct builder *builder, uint32_t parent, uint32_t frame_name)
{
    struct calltree *tree = builder->tree;
    /* Most nodes have one child or none, and need no hashing. */
    const uint32_t newest = tree->nodes.items[parent].first_child;
    if (newest && tree->nodes.items[newest].frame_name == frame_name)
        return newest;
    uint32_t child =
        newest ? (uint32_t)idmap_get(&builder->nodes, idmap_pair(parent, frame_name)) : 0;
    if (child)
        return child;
    if (newest)
        idmap_put(&builder->nodes, idmap_pair(parent, tree->nodes.items[newest].frame_name),
                  newest);
    if (tree->nodes.count >= UINT32_MAX)
        out_of_memory();
    child = (uint32_t)tree->nodes.count;
    VEC_PUSH(&tree->nodes, {.parent = parent, .frame_name = frame_name, .next_sibling = newest});
    return tree->nodes.items[parent].first_child = child;
}

void calltree_init(struct calltree *tree, const struct profile *profile,
                   const struct calltree_options *options)
{
    *tree = (struct calltree){
        .profile = profile,
        .key = options->key,
        .node_of_stack = NEW_ARRAY(uint32_t, profile->stacks.count),
        .stack_self = NEW_ARRAY(int64_t, profile->stacks.count),
        .frame_name_of_frame = NEW_ARRAY(uint32_t, profile->frames.count),
    };
    VEC_PUSH(&tree->frame_names, {.text = "all"});
    VEC_RESERVE(&tree->nodes, profile->stacks.count);
    VEC_EXTEND_TO(&tree->nodes, 1);
    struct builder builder = {.tree = tree, .options = options};
    if (options->key == KEY_PACKAGE)
        packages_init(&builder.packages, profile);
    frame_name_frames(&builder);
    packages_deinit(&builder.packages);
    enum {
        LONGEST_CYCLE = 24
    };
    const int reach = options->folds_recursion ? LONGEST_CYCLE : options->key >= KEY_FILE;
    for (size_t i = 1; i < profile->stacks.count; i++) {
        const struct profile_stack *stack = &profile->stacks.items[i];
        if (i + AHEAD < profile->stacks.count) {
            __builtin_prefetch(&profile->locations.items[stack[AHEAD].location]);
            __builtin_prefetch(&tree->node_of_stack[stack[AHEAD].parent]);
            __builtin_prefetch(&tree->nodes.items[tree->node_of_stack[stack[AHEAD / 2].parent]]);
        }
        const struct profile_location *location = &profile->locations.items[stack->location];
        uint32_t node = tree->node_of_stack[stack->parent];
        for (uint32_t j = 0; j < location->frame_count; j++) {
            const uint32_t frame_name = tree->frame_name_of_frame[location->first_frame + j];
            const uint32_t above = frame_name ? find_above(tree, node, frame_name, reach) : 0;
            if (frame_name)
                node = above ? above : find_child(&builder, node, frame_name);
        }
        tree->node_of_stack[i] = node;
    }
    idmap_deinit(&builder.frame_names);
    idmap_deinit(&builder.nodes);
    buf_deinit(&builder.raw);
    buf_deinit(&builder.printable);
}

/* All stacks advance a caller at a time, and stop where their node has become too small to show. */
void calltree_reverse(struct calltree *tree, double least_percent)
{
    struct strand {
        uint32_t from, to;
        int64_t cost;
    };
    AUTO_FREE struct call_node *old = xcopy(tree->nodes.items, tree->nodes.count * sizeof *old);
    AUTO_VEC VEC(struct strand) strands = {0};
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        if (old[node].self > 0)
            VEC_PUSH(&strands, {node, 0, old[node].self});
    tree->nodes.count = 0;
    VEC_PUSH(&tree->nodes, {.total = old[0].total});
    struct builder builder = {.tree = tree};
    for (size_t kept = 0; strands.count; strands.count = kept) {
        VEC_FOR (strand, &strands) {
            const bool is_first = !strand->to;
            strand->to = find_child(&builder, strand->to, old[strand->from].frame_name);
            strand->from = old[strand->from].parent;
            struct call_node *node = &tree->nodes.items[strand->to];
            node->total = value_add(node->total, strand->cost);
            node->self = is_first ? node->total : 0;
        }
        kept = 0;
        VEC_FOR (strand, &strands)
            if (strand->from && 100 * (double)tree->nodes.items[strand->to].total >=
                                    least_percent * (double)old[0].total)
                strands.items[kept++] = *strand;
    }
    idmap_deinit(&builder.nodes);
}

void calltree_deinit(struct calltree *tree)
{
    VEC_FREE(&tree->frame_names);
    VEC_FREE(&tree->nodes);
    free(TAKE(tree->node_of_stack));
    free(TAKE(tree->stack_self));
    free(TAKE(tree->frame_name_of_frame));
    strtab_deinit(&tree->texts);
}

void calltree_weigh(struct calltree *tree, size_t value, const struct selector *selector)
{
    const struct profile *profile = tree->profile;
    struct call_node *nodes = tree->nodes.items;
    VEC_FOR (node, &tree->nodes)
        node->self = node->total = 0;
    memset(tree->stack_self, 0, profile->stacks.count * sizeof *tree->stack_self);
    for (size_t i = 0; i < profile->samples.count; i++) {
        if (i + AHEAD < profile->samples.count)
            __builtin_prefetch(&tree->stack_self[profile->samples.items[i + AHEAD].stack]);
        const int64_t amount = selector ? selector_value(selector, profile, i, value)
                                        : profile_values(profile, i)[value];
        int64_t *sum = &tree->stack_self[profile->samples.items[i].stack];
        *sum = value_add(*sum, amount);
    }
    for (size_t i = 0; i < profile->stacks.count; i++)
        if (tree->stack_self[i])
            nodes[tree->node_of_stack[i]].self =
                value_add(nodes[tree->node_of_stack[i]].self, tree->stack_self[i]);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        __builtin_prefetch(&nodes[nodes[i > AHEAD ? i - AHEAD : 0].parent]);
        nodes[i].total = value_add(nodes[i].total, nodes[i].self);
        if (i > 0)
            nodes[nodes[i].parent].total = value_add(nodes[nodes[i].parent].total, nodes[i].total);
    }
}

static uint32_t first_with_cost(const struct calltree *tree, uint32_t node)
{
    while (node && !tree->nodes.items[node].total)
        node = tree->nodes.items[node].next_sibling;
    return node;
}

bool calltree_next(const struct calltree *tree, struct calltree_walk *walk)
{
    const struct call_node *node = &tree->nodes.items[walk->node];
    const uint32_t next =
        first_with_cost(tree, walk->leaving ? node->next_sibling : node->first_child);
    walk->node = next ? next : walk->leaving ? node->parent : walk->node;
    walk->leaving = !next;
    return walk->node != 0;
}

static int compare_by_total(const void *a, const void *b, void *context)
{
    const struct calltree *tree = context;
    const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    const int order = COMPARE(tree->nodes.items[right].total, tree->nodes.items[left].total);
    return order ? order
                 : strcmp(calltree_frame_name(tree, left)->text,
                          calltree_frame_name(tree, right)->text);
}

void calltree_children(const struct calltree *tree, uint32_t node, u32_vec *children)
{
    children->count = 0;
    for (uint32_t child = first_with_cost(tree, tree->nodes.items[node].first_child); child;
         child = first_with_cost(tree, tree->nodes.items[child].next_sibling))
        VEC_PUSH(children, child);
    VEC_SORT(children, compare_by_total, (struct calltree *)tree);
}

bool *calltree_match_frame_names(const struct calltree *tree, const struct pattern *pattern)
{
    bool *matches = NEW_ARRAY(bool, tree->frame_names.count);
    for (size_t i = 1; i < tree->frame_names.count; i++) {
        const struct frame_name *named = &tree->frame_names.items[i];
        matches[i] = pattern_matches(pattern, named->text) ||
                     (tree->key <= KEY_LINE &&
                      other_names_match(pattern, tree->profile,
                                        &tree->profile->functions.items[named->frame.function]));
    }
    return matches;
}

uint64_t calltree_frame_name_key(const struct calltree *tree, uint32_t frame_name)
{
    const struct frame_name *named = &tree->frame_names.items[frame_name];
    const char *path =
        profile_text(tree->profile, tree->profile->modules.items[named->module].path);
    return calltree_path_key(hash_text(path), hash_text(named->text));
}

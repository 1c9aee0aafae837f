/* A flame graph, hanging from its root. Its rows are the boxes that are at least a column wide. */
#include "report/query/mine/runs_of_others.h"
#include "report/text/value_text.h"
#include "report/tui/columns.h"

#define LEFT_EDGE 0x258f

/* Boxes are in order of depth, and then from the left. */
struct box {
    uint32_t node;
    uint64_t path; /* its key, which outlasts the tree */
    size_t parent, depth;
    double left, right; /* in columns */
    size_t folded;      /* frames of others below it that it stands for too */
};

struct flame_view {
    struct view view;
    const struct tree_pair *pair;
    VEC(struct box) boxes;
    u64_vec zooms; /* the paths zoomed into, the latest last */
    uint64_t wanted_path;
    size_t top_depth;
    int64_t matched;
    struct packages packages;
    uint64_t packages_shape; /* the workspace's when they were worked out */
};

static struct flame_view *self(const struct view *view)
{
    return CONTAINER_OF(view, struct flame_view, view);
}

static int column_of(double position)
{
    return (int)(position + 0.5);
}

static int64_t cost_matching_search(const struct calltree *tree, const struct pattern *search)
{
    AUTO_FREE bool *matches = calltree_match_frame_names(tree, search);
    AUTO_FREE bool *inside = NEW_ARRAY(bool, tree->nodes.count);
    int64_t cost = 0;
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        inside[i] = inside[node->parent] || matches[node->frame_name];
        cost = value_add(cost, inside[i] ? node->self : 0);
    }
    return cost;
}

static uint64_t path_to(const struct calltree *tree, uint64_t parent_path, uint32_t node)
{
    return calltree_path_key(parent_path,
                             calltree_frame_name_key(tree, tree->nodes.items[node].frame_name));
}

/* The node of the latest zoom that has a cost. Later ones are dropped. */
static uint32_t find_zoomed(struct flame_view *flame)
{
    const struct calltree *tree = &flame->pair->now;
    if (!flame->zooms.count)
        return 0;
    AUTO_FREE uint64_t *frame_names = NEW_ARRAY(uint64_t, tree->frame_names.count);
    AUTO_FREE uint64_t *paths = NEW_ARRAY(uint64_t, tree->nodes.count);
    for (uint32_t frame_name = 1; frame_name < tree->frame_names.count; frame_name++)
        frame_names[frame_name] = calltree_frame_name_key(tree, frame_name);
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        paths[node] = calltree_path_key(paths[tree->nodes.items[node].parent],
                                        frame_names[tree->nodes.items[node].frame_name]);
    for (; flame->zooms.count; flame->zooms.count--)
        for (uint32_t node = 0; node < tree->nodes.count; node++)
            if (paths[node] == VEC_LAST(&flame->zooms) && tree->nodes.items[node].total > 0)
                return node;
    return 0;
}

static bool is_others_node(const struct flame_view *flame, uint32_t node)
{
    return node && is_others_code(&flame->packages,
                                  calltree_frame_name(&flame->pair->now, node)->frame.function);
}

/* The child that a run beginning at `first` goes on to, or 0. */
static uint32_t next_in_run(const struct flame_view *flame, uint32_t first, uint32_t node)
{
    const struct call_node *nodes = flame->pair->now.nodes.items;
    uint32_t child = nodes[node].first_child;
    while (child && !run_goes_on(nodes[first].total, nodes[child].total, nodes[child].self))
        child = nodes[child].next_sibling;
    return is_others_node(flame, child) ? child : 0;
}

/* What a search may match stays in sight. */
static size_t count_folded(const struct flame_view *flame, uint32_t first)
{
    const struct workspace *workspace = flame->view.workspace;
    if (workspace->unfolds_others || workspace->search.is_set || !is_others_node(flame, first))
        return 0;
    size_t count = 0;
    for (uint32_t node = first; (node = next_in_run(flame, first, node));)
        count++;
    return count + 1 >= SHORTEST_FOLDED_RUN ? count : 0;
}

/* The callees of a folded run's last frame come first, and then what branches off it. */
static void add_callees(struct flame_view *flame, size_t index, double scale)
{
    const struct calltree *tree = &flame->pair->now;
    const struct box box = flame->boxes.items[index];
    AUTO_VEC u32_vec run = {0};
    AUTO_VEC u64_vec paths = {0};
    AUTO_VEC u32_vec children = {0};
    VEC_PUSH(&run, box.node);
    VEC_PUSH(&paths, box.path);
    while (run.count <= box.folded) {
        const uint32_t next = next_in_run(flame, box.node, VEC_LAST(&run));
        const uint64_t path = path_to(tree, VEC_LAST(&paths), next);
        VEC_PUSH(&run, next);
        VEC_PUSH(&paths, path);
    }
    double left = box.left;
    for (size_t i = run.count; i-- > 0;) {
        calltree_children(tree, run.items[i], &children);
        VEC_FOR (child, &children) {
            const double right =
                MIN(left + (double)tree->nodes.items[*child].total * scale, box.right);
            if (i < box.folded && *child == run.items[i + 1])
                continue;
            if (right - left < 1)
                break;
            VEC_PUSH(&flame->boxes, {*child, path_to(tree, paths.items[i], *child), index,
                                     box.depth + 1, left, right, count_folded(flame, *child)});
            left = right;
        }
    }
}

static void lay_out(struct flame_view *flame, uint32_t root)
{
    const struct calltree *tree = &flame->pair->now;
    const double scale = flame->view.width / (double)tree->nodes.items[root].total;
    AUTO_VEC u32_vec nodes = {0};
    for (uint32_t node = root; node; node = tree->nodes.items[node].parent)
        VEC_PUSH(&nodes, node);
    VEC_PUSH(&nodes, 0);
    for (size_t depth = 0; depth < nodes.count; depth++) {
        const uint32_t node = nodes.items[nodes.count - 1 - depth];
        VEC_PUSH(&flame->boxes,
                 {node, depth ? path_to(tree, VEC_LAST(&flame->boxes).path, node) : 0,
                  depth - (depth > 0), depth, 0, flame->view.width,
                  node == root ? count_folded(flame, node) : 0});
    }
    for (size_t i = flame->boxes.count - 1; i < flame->boxes.count; i++)
        add_callees(flame, i, scale);
}

static void rebuild(struct view *view)
{
    struct flame_view *flame = self(view);
    const struct tree_pair *pair = workspace_call_paths(view->workspace);
    const uint64_t selected = flame->wanted_path ? flame->wanted_path
                              : view->row_count  ? flame->boxes.items[view->cursor].path
                                                 : 0;
    if (flame->packages_shape != view->workspace->shape) {
        packages_deinit(&flame->packages);
        packages_init(&flame->packages, view->workspace->profile);
        flame->packages_shape = view->workspace->shape;
    }
    flame->pair = pair;
    flame->wanted_path = 0;
    flame->boxes.count = 0;
    if (pair->now.nodes.items[0].total > 0)
        lay_out(flame, find_zoomed(flame));
    view->row_count = flame->boxes.count;
    view->cursor = 0;
    for (size_t i = 0; i < view->row_count; i++)
        view->cursor = flame->boxes.items[i].path == selected ? i : view->cursor;
    flame->matched = view->workspace->search.is_set
                         ? cost_matching_search(&pair->now, &view->workspace->search)
                         : 0;
}

static const char *row_text(const struct view *view, size_t row)
{
    return calltree_frame_name(&self(view)->pair->now, self(view)->boxes.items[row].node)->text;
}

static uint32_t row_function(const struct view *view, size_t row)
{
    return calltree_frame_name(&self(view)->pair->now, self(view)->boxes.items[row].node)
        ->frame.function;
}

static enum style style_of(const struct view *view, size_t row)
{
    const struct workspace *workspace = view->workspace;
    const struct tree_pair *pair = self(view)->pair;
    const uint32_t node = self(view)->boxes.items[row].node;
    const char *text = row_text(view, row);
    if (row == view->cursor)
        return STYLE_SELECTED;
    if (node && view_row_matches(view, row))
        return STYLE_FLAME_MATCH;
    if (workspace->diff) {
        const int64_t before = pair->before.nodes.items[node].total,
                      now = pair->now.nodes.items[node].total;
        return diff_is_noise(workspace->diff, before, now) ? STYLE_FLAME_NEUTRAL
               : now > before                              ? STYLE_FLAME_WORSE
                                                           : STYLE_FLAME_BETTER;
    }
    const struct packages *packages = &self(view)->packages;
    if (node && packages->is_mixed && packages->is_own[row_function(view, row)])
        return STYLE_FLAME_OWN;
    const enum function_kind kind =
        node ? workspace->profile->functions.items[row_function(view, row)].kind : FUNCTION_MARKER;
    return kind == FUNCTION_KERNEL                           ? STYLE_FLAME_KERNEL
           : kind == FUNCTION_JIT || kind == FUNCTION_SCRIPT ? STYLE_FLAME_JIT
           : kind == FUNCTION_MARKER                         ? STYLE_FLAME_NEUTRAL
                                                             : STYLE_FLAME_1 + hash_text(text) % 3;
}

static void paint_details(struct view *view, struct pen pen)
{
    const struct flame_view *flame = self(view);
    const struct workspace *workspace = view->workspace;
    const uint32_t node = flame->boxes.items[view->cursor].node;
    const struct call_node *nodes = flame->pair->now.nodes.items;
    paint_cost(&pen, workspace, workspace->diff ? flame->pair->before.nodes.items[node].total : 0,
               nodes[node].total, nodes[0].total);
    if (workspace->search.is_set)
        pen_printf(&pen, STYLE_MATCH, "(%s match) ",
                   format_percent(flame->matched, nodes[0].total).text);
    if (flame->boxes.items[view->cursor].folded)
        pen_printf(&pen, STYLE_MATCH, "(with %zu more frames of others; Z unfolds) ",
                   flame->boxes.items[view->cursor].folded);
    paint_name(&pen, workspace, STYLE_HEADING, pen.end - pen.x, row_text(view, view->cursor));
}

static void paint(struct view *view, struct area area)
{
    struct flame_view *flame = self(view);
    const size_t page = (size_t)area.height - 1, depth = flame->boxes.items[view->cursor].depth;
    /* Some of what the selected box calls stays in sight. */
    const size_t lowest = MIN(depth + page / 3, VEC_LAST(&flame->boxes).depth);
    flame->top_depth = CLAMP(flame->top_depth, lowest >= page ? lowest - page + 1 : 0, depth);
    paint_details(view, pen_at(area.grid, area.top));
    for (size_t i = 0; i < view->row_count; i++) {
        const struct box *box = &flame->boxes.items[i];
        if (box->depth - flame->top_depth >= page)
            continue;
        struct pen pen = pen_at(area.grid, area.top + 1 + (int)(box->depth - flame->top_depth));
        pen.x = column_of(box->left);
        pen.end = MIN(pen.end, column_of(box->right));
        const enum style style = style_of(view, i);
        pen_symbol(&pen, style, LEFT_EDGE, '|');
        if (box->folded)
            pen_printf(&pen, style, "+%zu ", box->folded);
        paint_name(&pen, view->workspace, style, pen.end - pen.x,
                   pen.end - pen.x > 1 ? row_text(view, i) : "");
    }
}

static void move_down(struct view *view)
{
    for (size_t i = view->cursor + 1; i < view->row_count; i++) {
        if (self(view)->boxes.items[i].parent == view->cursor) {
            view->cursor = i;
            return;
        }
    }
}

static bool act(struct view *view, enum action action)
{
    enum {
        PAGE = 10
    };
    struct flame_view *flame = self(view);
    if (!view->row_count)
        return false;
    const struct box *box = &flame->boxes.items[view->cursor];
    const size_t beside = view->cursor + (action == ACTION_LEFT ? SIZE_MAX : 1);
    const int repeats = action == ACTION_PAGE_UP || action == ACTION_PAGE_DOWN ? PAGE : 1;
    if (action == ACTION_LEFT || action == ACTION_RIGHT) {
        view->cursor = beside < view->row_count && flame->boxes.items[beside].depth == box->depth
                           ? beside
                           : view->cursor;
    } else if (action == ACTION_UP || action == ACTION_PAGE_UP) {
        for (int i = 0; i < repeats; i++)
            view->cursor = flame->boxes.items[view->cursor].parent;
    } else if (action == ACTION_DOWN || action == ACTION_PAGE_DOWN) {
        for (int i = 0; i < repeats; i++)
            move_down(view);
    } else if (action == ACTION_OPEN) {
        if (box->path != (flame->zooms.count ? VEC_LAST(&flame->zooms) : 0))
            VEC_PUSH(&flame->zooms, box->path);
        view->is_stale = true;
    } else if (action == ACTION_BACK && flame->zooms.count) {
        flame->wanted_path = flame->zooms.items[--flame->zooms.count];
        view->is_stale = true;
    } else {
        return false;
    }
    return true;
}

static void click(struct view *view, int x, int y)
{
    const struct flame_view *flame = self(view);
    for (size_t i = 0; i < view->row_count && y > 0; i++) {
        const struct box *box = &flame->boxes.items[i];
        if (box->depth == flame->top_depth + (size_t)y - 1 && x >= column_of(box->left) &&
            x < column_of(box->right))
            view->cursor = i;
    }
}

static void deinit(struct view *view)
{
    VEC_FREE(&self(view)->boxes);
    packages_deinit(&self(view)->packages);
    VEC_FREE(&self(view)->zooms);
}

struct view *flame_view_create(void)
{
    static const struct hint hints[] = {{ACTION_OPEN, "zoom"},
                                        {ACTION_BACK, "out"},
                                        {ACTION_SEARCH, "search"},
                                        {ACTION_FOLD, "fold"},
                                        {ACTION_FUNCTION, "calls"},
                                        {ACTION_SOURCE, "source"},
                                        {0}};
    static const struct view_ops ops = {.name = "Flame",
                                        .hints = hints,
                                        .rebuild = rebuild,
                                        .paint = paint,
                                        .act = act,
                                        .click = click,
                                        .row_text = row_text,
                                        .row_function = row_function,
                                        .deinit = deinit};
    struct flame_view *flame = NEW(struct flame_view);
    flame->view.ops = &ops;
    return &flame->view;
}

/* The call tree, from the roots or from the leaves. Only the open branches are worked out. */
#include "report/tui/columns.h"

#define RIGHT_TRIANGLE 0x25b8
#define DOWN_TRIANGLE 0x25be

/* A node of the call tree, and the cost that reaches this row through it. */
struct member {
    uint64_t frame_name;
    uint32_t node;
    int64_t before, now;
};

/* Top-down, a row has one member. Bottom-up, it has one for each stack that ends in its path. */
struct row {
    uint64_t path; /* a hash of the names that lead here, which outlasts any filter */
    uint32_t frame_name, depth;
    size_t first_member, member_count;
    int64_t before, now;
    bool has_children, is_open;
};
typedef VEC(struct row) row_vec;

struct tree_view {
    struct view view;
    const struct tree_pair *pair;
    bool bottom_up, was_built;
    row_vec rows;
    VEC(struct member) members;
    struct idmap open_paths;
    uint64_t hot_path; /* the row from which the hot path is to be opened, or 0 */
};

static struct tree_view *self(const struct view *view)
{
    return CONTAINER_OF(view, struct tree_view, view);
}

static struct call_node node_before(const struct tree_view *tree, uint32_t node)
{
    return tree->view.workspace->diff ? tree->pair->before.nodes.items[node]
                                      : (struct call_node){0};
}

/* Top-down, they have columns, and so the calls that only they have are shown. */
static bool has_other_events(const struct tree_view *tree, uint32_t node)
{
    return !tree->bottom_up && other_events_share(&tree->pair->others, node) > 0;
}

static void add_member(struct tree_view *tree, uint32_t node, int64_t before, int64_t now)
{
    if (node && (before || now || has_other_events(tree, node)))
        VEC_PUSH(&tree->members, {tree->pair->now.nodes.items[node].frame_name, node, before, now});
}

static void add_members_below(struct tree_view *tree, const struct row *row)
{
    const struct calltree *now = &tree->pair->now;
    if (!tree->bottom_up) {
        const uint32_t parent = row->depth ? tree->members.items[row->first_member].node : 0;
        for (uint32_t child = now->nodes.items[parent].first_child; child;
             child = now->nodes.items[child].next_sibling)
            add_member(tree, child, node_before(tree, child).total, now->nodes.items[child].total);
    } else if (!row->depth) {
        for (uint32_t node = 1; node < now->nodes.count; node++)
            add_member(tree, node, node_before(tree, node).self, now->nodes.items[node].self);
    } else {
        for (size_t i = 0; i < row->member_count; i++) {
            const struct member member = tree->members.items[row->first_member + i];
            add_member(tree, now->nodes.items[member.node].parent, member.before, member.now);
        }
    }
}

static bool leads_on(const struct tree_view *tree, const struct member *member)
{
    const struct call_node *node = &tree->pair->now.nodes.items[member->node],
                           before = node_before(tree, member->node);
    for (size_t i = 0; i < tree->pair->others.count && !tree->bottom_up; i++) {
        const struct call_node *twin = &tree->pair->others.twins[i].nodes.items[member->node];
        if (twin->total != twin->self)
            return true;
    }
    return tree->bottom_up ? node->parent != 0
                           : node->total != node->self || before.total != before.self;
}

static int compare_cheapest_first(const void *a, const void *b, void *context)
{
    const struct row *left = a, *right = b;
    const struct frame_name *frame_names = context;
    const int order = COMPARE(MAX(left->now, left->before), MAX(right->now, right->before));
    return order ? order
                 : strcmp(frame_names[right->frame_name].text, frame_names[left->frame_name].text);
}

static uint64_t path_to(const struct calltree *tree, uint64_t parent, uint64_t frame_name)
{
    return calltree_path_key(parent, calltree_frame_name_key(tree, (uint32_t)frame_name));
}

/* The dearest ends up last, which is the next to be taken. */
static void push_children(struct tree_view *tree, const struct row *parent, row_vec *pending)
{
    const size_t first = tree->members.count, first_row = pending->count;
    add_members_below(tree, parent);
    if (tree->members.count == first)
        return;
    sort_by_key(tree->members.items + first, tree->members.count - first, sizeof(struct member),
                offsetof(struct member, frame_name));
    struct frame_name *frame_names = tree->pair->now.frame_names.items;
    for (size_t i = first; i < tree->members.count; i++) {
        const struct member *member = &tree->members.items[i];
        if (i == first || member->frame_name != member[-1].frame_name) {
            const uint64_t path = path_to(&tree->pair->now, parent->path, member->frame_name);
            VEC_PUSH(pending, {.path = path,
                               .frame_name = (uint32_t)member->frame_name,
                               .depth = parent->depth + 1,
                               .first_member = i});
        }
        struct row *row = &VEC_LAST(pending);
        row->member_count++;
        row->before = value_add(row->before, member->before);
        row->now = value_add(row->now, member->now);
        row->has_children |= leads_on(tree, member);
    }
    qsort_r(pending->items + first_row, pending->count - first_row, sizeof(struct row),
            compare_cheapest_first, frame_names);
}

static int64_t self_of(const struct tree_view *tree, const struct row *row)
{
    return tree->bottom_up
               ? 0
               : tree->pair->now.nodes.items[tree->members.items[row->first_member].node].self;
}

static void rebuild(struct view *view)
{
    struct tree_view *tree = self(view);
    uint64_t selected = view->row_count ? tree->rows.items[view->cursor].path : 0;
    tree->pair = workspace_call_paths(view->workspace);
    tree->rows.count = tree->members.count = 0;
    AUTO_VEC row_vec pending = {0};
    push_children(tree, &(struct row){.path = tree->bottom_up}, &pending);
    /* A first look is spared the start-up code, down to where the time divides. */
    const bool to_first_fork = !tree->was_built && pending.count;
    if (to_first_fork)
        tree->hot_path = VEC_LAST(&pending).path;
    tree->was_built = true;

    view->cursor = 0;
    while (pending.count) {
        struct row row = pending.items[--pending.count];
        const bool is_hot = row.path == tree->hot_path;
        if (is_hot && row.has_children)
            idmap_put(&tree->open_paths, row.path, true);
        row.is_open = row.has_children && idmap_get(&tree->open_paths, row.path);
        selected = is_hot ? row.path : selected;
        view->cursor = row.path == selected ? tree->rows.count : view->cursor;
        VEC_PUSH(&tree->rows, row);
        if (row.is_open)
            push_children(tree, &row, &pending);
        if (is_hot && row.is_open && VEC_LAST(&pending).now > self_of(tree, &row) &&
            (!to_first_fork || (VEC_LAST(&pending).now > row.now / 10 * 9 && row.depth < 8)))
            tree->hot_path = VEC_LAST(&pending).path;
    }
    tree->hot_path = 0;
    view->row_count = tree->rows.count;
}

static void paint_heading(struct view *view, struct pen pen)
{
    const struct tree_view *tree = self(view);
    paint_cost_heading(&pen, view->workspace, tree->bottom_up ? "Self" : "Total", true);
    if (!tree->bottom_up)
        paint_events_heading(&pen, &tree->pair->others);
    if (!tree->bottom_up && !view->workspace->diff)
        paint_cost_heading(&pen, view->workspace, "Self", false);
    pen_printf(&pen, STYLE_HEADING, " %s%s, depth %u", tree->bottom_up ? "Bottom-up" : "Top-down",
               view->workspace->folds_recursion ? ", recursion folded" : "",
               tree->rows.items[view->cursor].depth);
}

static const struct frame_name *frame_name_of(const struct view *view, size_t row)
{
    return &self(view)->pair->now.frame_names.items[self(view)->rows.items[row].frame_name];
}

static void paint_row(struct view *view, size_t index, struct pen pen)
{
    const struct tree_view *tree = self(view);
    const struct row *row = &tree->rows.items[index];
    const int64_t whole = tree->pair->now.nodes.items[0].total;
    paint_cost(&pen, view->workspace, row->before, row->now, whole);
    if (!tree->bottom_up) {
        const struct event_costs events =
            other_events_of_node(&tree->pair->others, tree->members.items[row->first_member].node);
        paint_events(&pen, &tree->pair->others, events.total);
    }
    if (!tree->bottom_up && !view->workspace->diff)
        paint_cost(&pen, view->workspace, 0, self_of(tree, row), whole);
    /* The tree slides left as the cursor goes deeper. */
    const int64_t room = (pen.end - pen.x) / 2;
    const int64_t shift = MAX((int64_t)tree->rows.items[view->cursor].depth - room * 2 / 3, 0);
    pen_column(&pen, STYLE_DIM, (int)CLAMP((int64_t)row->depth - shift, 1, room),
               row->depth <= shift ? "<" : "");
    if (row->has_children)
        pen_symbol(&pen, STYLE_KEY, row->is_open ? DOWN_TRIANGLE : RIGHT_TRIANGLE,
                   row->is_open ? '-' : '+');
    pen_text(&pen, STYLE_PLAIN, row->has_children ? " " : "  ");
    paint_name(&pen, view->workspace, STYLE_PLAIN, pen.end - pen.x,
               frame_name_of(view, index)->text);
}

static bool act(struct view *view, enum action action)
{
    struct tree_view *tree = self(view);
    const struct row *row = view->row_count ? &tree->rows.items[view->cursor] : NULL;
    if (!row && action != ACTION_INVERT)
        return false;
    if (action == ACTION_INVERT) {
        tree->bottom_up = !tree->bottom_up;
    } else if (action == ACTION_HOT) {
        tree->hot_path = row->path;
    } else if (row->is_open &&
               (action == ACTION_OPEN || action == ACTION_TOGGLE || action == ACTION_LEFT)) {
        idmap_remove(&tree->open_paths, row->path);
    } else if (row->has_children && !row->is_open &&
               (action == ACTION_OPEN || action == ACTION_TOGGLE || action == ACTION_RIGHT)) {
        idmap_put(&tree->open_paths, row->path, true);
    } else if (action == ACTION_LEFT || action == ACTION_RIGHT) {
        while (action == ACTION_LEFT && row->depth > 1 &&
               tree->rows.items[view->cursor].depth >= row->depth)
            view->cursor--;
        view->cursor += action == ACTION_RIGHT && row->is_open;
        return true;
    } else {
        return false;
    }
    return view->is_stale = true;
}

static const char *row_text(const struct view *view, size_t row)
{
    return frame_name_of(view, row)->text;
}

static uint32_t row_function(const struct view *view, size_t row)
{
    return frame_name_of(view, row)->frame.function;
}

/* Opens the way to the dearest call that the search matches. */
static void reveal_match(struct view *view)
{
    struct tree_view *tree = self(view);
    const struct calltree *now = &tree->pair->now;
    AUTO_FREE bool *matches = calltree_match_frame_names(now, &view->workspace->search);
    uint32_t best = 0;
    for (uint32_t node = 1; node < now->nodes.count && !tree->bottom_up; node++)
        if (matches[now->nodes.items[node].frame_name] &&
            now->nodes.items[node].total > (best ? now->nodes.items[best].total : 0))
            best = node;
    AUTO_VEC u32_vec way = {0};
    for (uint32_t node = now->nodes.items[best].parent; node; node = now->nodes.items[node].parent)
        VEC_PUSH(&way, node);
    for (uint64_t path = 0; way.count;) {
        path = path_to(now, path, now->nodes.items[way.items[--way.count]].frame_name);
        idmap_put(&tree->open_paths, path, true);
    }
    view->is_stale = true;
}

static void deinit(struct view *view)
{
    VEC_FREE(&self(view)->rows);
    VEC_FREE(&self(view)->members);
    idmap_deinit(&self(view)->open_paths);
}

struct view *tree_view_create(void)
{
    static const struct hint hints[] = {{ACTION_OPEN, "open"},
                                        {ACTION_HOT, "hot path"},
                                        {ACTION_INVERT, "reverse"},
                                        {ACTION_FOLD, "fold"},
                                        {ACTION_FUNCTION, "calls"},
                                        {ACTION_SOURCE, "source"},
                                        {0}};
    static const struct view_ops ops = {.name = "Tree",
                                        .hints = hints,
                                        .rebuild = rebuild,
                                        .paint_heading = paint_heading,
                                        .paint_row = paint_row,
                                        .act = act,
                                        .row_text = row_text,
                                        .row_function = row_function,
                                        .reveal_match = reveal_match,
                                        .deinit = deinit};
    struct tree_view *tree = NEW(struct tree_view);
    tree->view.ops = &ops;
    return &tree->view;
}

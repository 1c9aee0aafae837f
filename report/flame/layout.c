#include "report/flame/layout.h"

/* A box is left out if it is narrower than the whole by this factor. */
#define NARROWEST 10000

/* A cost that passes through a node. */
struct strand {
    uint64_t rank;
    uint32_t node;
    struct flame_cost cost;
};

struct pending_box {
    struct flame_box box;
    size_t first_strand, strand_count;
};

struct layout {
    const struct calltree *tree;
    const uint32_t *ranks;
    const struct flame_cost *totals; /* by node; NULL when reversed */
    VEC(struct strand) strands;
    VEC(struct pending_box) pending;
    int64_t narrowest;
};

static int compare_frame_names(const void *a, const void *b, void *context)
{
    const struct frame_name *frame_names = context;
    return strcmp(frame_names[*(const uint32_t *)a].text, frame_names[*(const uint32_t *)b].text);
}

uint32_t *flame_rank_frame_names(const struct calltree *tree)
{
    AUTO_VEC u32_vec order = {0};
    for (uint32_t frame_name = 1; frame_name < tree->frame_names.count; frame_name++)
        VEC_PUSH(&order, frame_name);
    VEC_SORT(&order, compare_frame_names, tree->frame_names.items);
    uint32_t *ranks = NEW_ARRAY(uint32_t, tree->frame_names.count);
    for (uint32_t i = 0; i < order.count; i++)
        ranks[order.items[i]] = i + 1;
    return ranks;
}

static void add_cost(struct flame_cost *sum, const struct flame_cost *cost)
{
    sum->width = value_add(sum->width, cost->width);
    for (size_t side = 0; side < 2; side++)
        sum->sides[side] = value_add(sum->sides[side], cost->sides[side]);
}

static struct strand strand_at(const struct layout *layout, uint32_t node, struct flame_cost cost)
{
    return (struct strand){layout->ranks[layout->tree->nodes.items[node].frame_name], node, cost};
}

/* Makes a box of each run of strands with one name, so that the leftmost is taken first. */
static void divide(struct layout *layout, const struct flame_box *parent, size_t first,
                   size_t count)
{
    if (!count)
        return;
    const struct strand *strands = layout->strands.items;
    sort_by_key(layout->strands.items + first, count, sizeof *strands,
                offsetof(struct strand, rank));
    struct flame_cost all = {0};
    for (size_t i = first; i < first + count; i++)
        add_cost(&all, &strands[i].cost);
    int64_t end = value_add(parent->start, all.width);
    for (size_t last = first + count, run; last > first; last = run) {
        struct flame_box box = {layout->tree->nodes.items[strands[last - 1].node].frame_name,
                                parent->depth + 1,
                                0,
                                {0}};
        for (run = last; run > first && strands[run - 1].rank == strands[last - 1].rank; run--)
            add_cost(&box.cost, &strands[run - 1].cost);
        box.start = end = value_subtract(end, box.cost.width);
        if (strands[run].node && box.cost.width >= layout->narrowest)
            VEC_PUSH(&layout->pending, {box, run, last - run});
    }
}

static void divide_among_callees(struct layout *layout, const struct flame_box *box, uint32_t node)
{
    const struct call_node *nodes = layout->tree->nodes.items;
    const size_t first = layout->strands.count;
    for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling)
        VEC_PUSH(&layout->strands, strand_at(layout, child, layout->totals[child]));
    divide(layout, box, first, layout->strands.count - first);
}

static void divide_among_callers(struct layout *layout, const struct pending_box *parent)
{
    struct strand *strands = layout->strands.items + parent->first_strand;
    for (size_t i = 0; i < parent->strand_count; i++)
        strands[i] =
            strand_at(layout, layout->tree->nodes.items[strands[i].node].parent, strands[i].cost);
    divide(layout, &parent->box, parent->first_strand, parent->strand_count);
}

void flame_lay_out(const struct calltree *tree, const struct flame_cost *costs, bool reversed,
                   flame_box_vec *boxes)
{
    AUTO_FREE uint32_t *ranks = flame_rank_frame_names(tree);
    AUTO_FREE struct flame_cost *totals = xcopy(costs, tree->nodes.count * sizeof *costs);
    for (size_t node = tree->nodes.count; node-- > 1;)
        add_cost(&totals[tree->nodes.items[node].parent], &totals[node]);
    const struct flame_box root = {.cost = totals[0]};
    struct layout layout = {.tree = tree,
                            .ranks = ranks,
                            .totals = reversed ? NULL : totals,
                            .narrowest = MAX(root.cost.width / NARROWEST, 1)};
    VEC_PUSH(boxes, root);
    for (uint32_t node = 1; reversed && node < tree->nodes.count; node++)
        if (costs[node].width)
            VEC_PUSH(&layout.strands, strand_at(&layout, node, costs[node]));
    if (reversed)
        divide(&layout, &root, 0, layout.strands.count);
    else
        divide_among_callees(&layout, &root, 0);

    while (layout.pending.count) {
        const struct pending_box next = layout.pending.items[--layout.pending.count];
        VEC_PUSH(boxes, next.box);
        if (reversed)
            divide_among_callers(&layout, &next);
        else
            divide_among_callees(&layout, &next.box, layout.strands.items[next.first_strand].node);
    }
    VEC_FREE(&layout.strands);
    VEC_FREE(&layout.pending);
}

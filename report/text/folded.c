#include "report/text/folded.h"

#include "format/base/text.h"
#include "format/base/units.h"
#include "format/event/event.h"
#include "format/exchange/folded_read.h"
#include "format/profile/events.h"
#include "report/query/calltree.h"

/*
 * Walking the tree in the right order sorts the lines without holding them. A node has its own
 * line, "name 12", and those of its subtree, "name;...", and a sibling may sort between the two.
 */
struct item {
    uint32_t node;
    bool subtree;
    size_t prefix_size;
};
typedef VEC(struct item) item_vec;

static int compare_items_reversed(const void *a, const void *b, void *context)
{
    const struct item *items[] = {b, a};
    const unsigned char *texts[2];
    for (int i = 0; i < 2; i++)
        texts[i] = (const unsigned char *)calltree_frame_name(context, items[i]->node)->text;
    size_t at = 0;
    while (texts[0][at] && texts[0][at] == texts[1][at])
        at++;
    unsigned next[2]; /* the two characters where they first differ; any digit stands for a count */
    for (int i = 0; i < 2; i++)
        next[i] = texts[i][at]        ? (unsigned)texts[i][at] << 8 | texts[i][at + 1]
                  : items[i]->subtree ? ';' << 8
                                      : ' ' << 8 | '0';
    return COMPARE(next[0], next[1]);
}

static void push_children(struct calltree *tree, uint32_t parent, size_t prefix_size,
                          item_vec *pending)
{
    const size_t first = pending->count;
    const struct call_node *nodes = tree->nodes.items;
    for (uint32_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling) {
        if (nodes[child].self)
            VEC_PUSH(pending, {child, false, prefix_size});
        if (nodes[child].total != nodes[child].self)
            VEC_PUSH(pending, {child, true, prefix_size});
    }
    if (pending->count - first > 1)
        qsort_r(pending->items + first, pending->count - first, sizeof(struct item),
                compare_items_reversed, tree);
}

/* Release 0.1.0 counted periods of all that it knew: one event at a frequency, and perf.data. */
static bool counts_events(const struct profile *profile, size_t value)
{
    if (profile_value_is_of_heap(profile, value))
        return true;
    return profile->value_types[value].role == VALUE_EVENT &&
           !profile_value_is_time(profile, value) &&
           !(profile->origin.flags & RECORDED_ELSEWHERE) &&
           (profile_has_several_events(profile) || !profile->origin.frequency);
}

void folded_write(const struct profile *profile, size_t value, bool with_lines, struct output *out)
{
    AUTO_CALLTREE struct calltree tree;
    calltree_init(&tree, profile,
                  &(struct calltree_options){.key = with_lines ? KEY_LINE : KEY_FUNCTION,
                                             .ignores_modules = true,
                                             .avoids_semicolons = true});
    calltree_weigh(&tree, value, NULL);
    AUTO_VEC item_vec pending = {0};
    push_children(&tree, 0, 0, &pending);

    /* Fractions of a period are carried to the next line, so that every subtree keeps its sum. */
    const int64_t scale = profile_value_scale(profile, value);
    const int64_t period =
        counts_events(profile, value) ? 1 : profile_period_of(profile, value) / scale;
    int64_t carried = period / 2;
    AUTO_BUF struct buf line = {0};
    while (pending.count && !out->write_error) {
        const struct item item = pending.items[--pending.count];
        line.size = item.prefix_size;
        const char *name = calltree_frame_name(&tree, item.node)->text;
        if (!line.size && folded_root_is_comment(name, !tree.nodes.items[item.node].self))
            buf_printf(&line, "\\x%02x", *name++);
        buf_add_text(&line, name);
        if (item.subtree) {
            buf_add_byte(&line, ';');
            push_children(&tree, item.node, line.size, &pending);
            continue;
        }
        carried = value_add(carried, tree.nodes.items[item.node].self);
        if (carried / period) {
            buf_add(&out->buf, line.bytes, line.size);
            buf_add_byte(&out->buf, ' ');
            text_add_decimal(&out->buf, carried / period, scale);
            buf_add_byte(&out->buf, '\n');
            output_spill(out);
        }
        carried %= period;
    }
}

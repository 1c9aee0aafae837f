#include "report/flame/svg.h"

#include <math.h>

#include "format/profile/frame_category.h"
#include "report/flame/assets.h"
#include "report/flame/layout.h"
#include "report/query/mine/runs_of_others.h"
#include "report/text/value_text.h"

/* In pixels. Labels are first fitted to the usual width, and by the script to the real one. */
enum {
    ROW_HEIGHT = 17,
    LINE_HEIGHT = 16,
    MARGIN = 10,
    USUAL_WIDTH = 1180,
    CHARACTER_WIDTH = 7,
    HEADER_COLUMNS = 170,
};

struct painter {
    const struct profile *profile;
    const struct diff *diff; /* or NULL */
    const struct svg_options *options;
    struct calltree tree;
    struct packages packages;
    flame_box_vec boxes;
    struct output *out;
};

/* Adds at most so many characters, with ".." in place of the rest. */
static void add_xml(struct buf *out, const char *text, size_t limit)
{
    size_t length = 0;
    for (const char *at = text; *at; length++)
        utf8_next(&at);
    const size_t kept = length <= limit ? length : limit < 4 ? 0 : limit - 2;
    for (size_t i = 0; i < kept; i++) {
        const uint32_t character = utf8_next(&text);
        const char *entity = character == '<'   ? "&lt;"
                             : character == '>' ? "&gt;"
                             : character == '&' ? "&amp;"
                                                : NULL;
        const bool is_forbidden = character < ' ' || character == 0xfffe || character == 0xffff;
        if (entity)
            buf_add_text(out, entity);
        else
            utf8_add(out, is_forbidden ? REPLACEMENT_CHARACTER : character);
    }
    buf_add_text(out, kept && kept < length ? ".." : "");
}

static const char *text_of(const struct painter *painter, const struct flame_box *box)
{
    return box->depth ? painter->tree.frame_names.items[box->frame_name].text : "all";
}

static uint32_t colour_of_change(const struct diff *diff, const int64_t *sides)
{
    if (diff_is_noise(diff, sides[VALUE_BEFORE], sides[VALUE_AFTER]))
        return 0xe4e4e4;
    const double before = fabs((double)sides[VALUE_BEFORE]),
                 after = fabs((double)sides[VALUE_AFTER]);
    const uint32_t pale = (uint32_t)(215 - 115 * fabs(after - before) / MAX(MAX(after, before), 1));
    return after > before ? 0xff0000 | pale << 8 | pale : pale << 16 | (pale + 20) << 8 | 0xff;
}

static enum frame_category category_of(const struct painter *painter, const struct flame_box *box)
{
    const uint32_t function = painter->tree.frame_names.items[box->frame_name].frame.function;
    return box->depth ? flame_category(painter->profile, &painter->packages, function)
                      : CATEGORY_OTHER;
}

static uint32_t colour_of(const struct painter *painter, const struct flame_box *box)
{
    if (painter->diff)
        return colour_of_change(painter->diff, box->cost.sides);
    return frame_colour(category_of(painter, box), text_of(painter, box));
}

static void add_tooltip(const struct painter *painter, const struct flame_box *box)
{
    struct buf *out = &painter->out->buf;
    const struct profile *profile = painter->profile;
    const int64_t *sides = box->cost.sides;
    buf_add_text(out, "<title>");
    add_xml(out, text_of(painter, box), SIZE_MAX);
    if (painter->diff)
        buf_printf(out, " (%s \u2192 %s%s)", format_value(profile, 0, sides[VALUE_BEFORE]).text,
                   format_value(profile, 0, sides[VALUE_AFTER]).text,
                   diff_is_noise(painter->diff, sides[0], sides[1]) ? ", within noise" : "");
    else
        buf_printf(out, " (%s, %s)",
                   format_value(profile, profile->default_value, box->cost.width).text,
                   format_percent(box->cost.width, painter->boxes.items[0].cost.width).text);
    buf_add_text(out, "</title>");
}

static void add_box(const struct painter *painter, const struct flame_box *box, size_t y)
{
    struct buf *out = &painter->out->buf;
    const double whole = (double)MAX(painter->boxes.items[0].cost.width, 1);
    const double x = (double)box->start / whole;
    const double width = box->depth ? (double)box->cost.width / whole : 1;
    buf_add_text(out, "<g>");
    add_tooltip(painter, box);
    buf_printf(out,
               "<rect x=\"%.6f%%\" y=\"%zu\" width=\"%.6f%%\" height=\"%d\" fill=\"#%06x\"/>"
               "<text x=\"%.4f%%\" dx=\"3\" y=\"%zu\">",
               100 * x, y, 100 * width, ROW_HEIGHT - 1, colour_of(painter, box), 100 * x, y + 12);
    add_xml(out, text_of(painter, box), (size_t)(MIN(width, 1) * USUAL_WIDTH / CHARACTER_WIDTH));
    buf_add_text(out, "</text></g>\n");
    output_spill(painter->out);
}

/* Returns where it ends. */
static size_t add_header(const struct painter *painter, struct buf *out)
{
    size_t y = MARGIN;
    VEC_FOR (line, painter->options->header) {
        for (const char *rest = *line; *rest;) {
            AUTO_FREE char *part = xstrndup(rest, text_wrap_length(rest, HEADER_COLUMNS));
            const bool is_title = y == MARGIN;
            y += LINE_HEIGHT;
            buf_printf(out, "<text class=\"%s\" x=\"%d\" y=\"%zu\">", is_title ? "title" : "note",
                       MARGIN, y);
            add_xml(out, is_title ? rest : part, is_title ? HEADER_COLUMNS * 2 / 3 : SIZE_MAX);
            buf_add_text(out, "</text>\n");
            rest += strlen(is_title ? rest : part);
        }
    }
    return y + LINE_HEIGHT / 2;
}

static size_t add_key(struct buf *out, size_t x, size_t y, uint32_t colour, const char *name)
{
    buf_printf(out,
               "<rect x=\"%zu\" y=\"%zu\" width=\"10\" height=\"10\" fill=\"#%06x\"/>"
               "<text x=\"%zu\" y=\"%zu\">%s</text>\n",
               x, y - 10, colour, x + 14, y, name);
    return x + 28 + CHARACTER_WIDTH * strlen(name);
}

static void add_legend(const struct painter *painter, size_t y)
{
    struct buf *out = &painter->out->buf;
    size_t x = MARGIN;
    if (painter->diff) {
        x = add_key(out, x, y, 0xff6464, "grew");
        x = add_key(out, x, y, 0x6478ff, "shrank");
        add_key(out, x, y, 0xe4e4e4, "within noise; each stack is as wide as on its dearer side");
        return;
    }
    bool is_used[CATEGORY_COUNT] = {0};
    VEC_FOR (box, &painter->boxes)
        is_used[category_of(painter, box)] |= box->depth > 0;
    for (enum frame_category i = 0; i < CATEGORY_COUNT; i++)
        if (is_used[i])
            x = add_key(out, x, y, frame_categories[i].colour, frame_categories[i].name);
}

static bool is_others_box(const struct painter *painter, const struct flame_box *box)
{
    return box->depth &&
           is_others_code(&painter->packages,
                          painter->tree.frame_names.items[box->frame_name].frame.function);
}

/* The script folds them, so that the file itself has every box in its place. */
static void add_runs(const struct painter *painter)
{
    const flame_box_vec *boxes = &painter->boxes;
    AUTO_FREE size_t *parents = NEW_ARRAY(size_t, boxes->count);
    AUTO_FREE size_t *firsts = NEW_ARRAY(size_t, boxes->count);
    AUTO_FREE size_t *lengths = NEW_ARRAY(size_t, boxes->count);
    AUTO_FREE int64_t *held = NEW_ARRAY(int64_t, boxes->count);
    for (size_t i = 1; i < boxes->count; i++) {
        for (parents[i] = i - 1; boxes->items[parents[i]].depth >= boxes->items[i].depth;)
            parents[i] = parents[parents[i]];
        held[parents[i]] = value_add(held[parents[i]], boxes->items[i].cost.width);
    }
    for (size_t i = 1; i < boxes->count; i++) {
        const struct flame_box *box = &boxes->items[i];
        const size_t first = firsts[parents[i]];
        const bool goes_on = is_others_box(painter, box) &&
                             is_others_box(painter, &boxes->items[parents[i]]) &&
                             run_goes_on(boxes->items[first].cost.width, box->cost.width,
                                         value_subtract(box->cost.width, held[i]));
        lengths[firsts[i] = goes_on ? first : i]++;
    }
    struct buf *out = &painter->out->buf;
    buf_add_text(out, "<metadata id=\"runs\">");
    for (size_t i = 1; i < boxes->count; i++)
        if (firsts[i] != i && lengths[firsts[i]] >= SHORTEST_FOLDED_RUN)
            buf_printf(out, "%zu ", i);
    buf_add_text(out, "</metadata>\n");
}

static void paint(struct painter *painter, const struct flame_cost *costs)
{
    struct buf *out = &painter->out->buf;
    flame_lay_out(&painter->tree, costs, painter->options->reversed, &painter->boxes);
    size_t rows = 0;
    VEC_FOR (box, &painter->boxes)
        rows = MAX(rows, (size_t)box->depth + 1);
    AUTO_BUF struct buf header = {0};
    const size_t legend = add_header(painter, &header) + LINE_HEIGHT, top = legend + MARGIN;
    const size_t bottom = top + rows * ROW_HEIGHT;
    buf_printf(out,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
               "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\">\n"
               "<style><![CDATA[\n%s]]></style>\n"
               "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s",
               USUAL_WIDTH + 2 * MARGIN, bottom + LINE_HEIGHT + MARGIN, svg_css, buf_text(&header));
    add_legend(painter, legend);
    buf_printf(out,
               "<text id=\"controls\" x=\"100%%\" dx=\"-%d\" y=\"%zu\"><tspan id=\"matched\"/> "
               "<tspan id=\"reset\">Reset zoom</tspan> <tspan id=\"fold\"/> <tspan "
               "id=\"search\">Search</tspan></text>\n"
               "<text id=\"details\" x=\"%d\" y=\"%zu\"/>\n"
               "<svg id=\"frames\" x=\"%d\" width=\"%d\">\n",
               MARGIN, legend, MARGIN, bottom + LINE_HEIGHT, MARGIN, USUAL_WIDTH);
    VEC_FOR (box, &painter->boxes)
        add_box(painter, box,
                top +
                    ROW_HEIGHT * (painter->options->inverted ? box->depth : rows - 1 - box->depth));
    buf_add_text(out, "</svg>\n");
    add_runs(painter);
    buf_printf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", svg_js);
    VEC_FREE(&painter->boxes);
}

static void write_graph(const struct profile *profile, const struct diff *diff,
                        const struct svg_options *options, struct output *out)
{
    struct painter painter = {.profile = profile, .diff = diff, .options = options, .out = out};
    calltree_init(&painter.tree, profile,
                  &(struct calltree_options){.key = options->with_lines ? KEY_LINE : KEY_FUNCTION,
                                             .ignores_modules = true});
    AUTO_FREE struct flame_cost *costs = NEW_ARRAY(struct flame_cost, painter.tree.nodes.count);
    for (size_t side = 0; side < (diff ? 2U : 1U); side++) {
        calltree_weigh(&painter.tree, diff ? side : profile->default_value, NULL);
        for (size_t node = 0; node < painter.tree.nodes.count; node++) {
            costs[node].sides[side] = painter.tree.nodes.items[node].self;
            costs[node].width = MAX(costs[node].width, costs[node].sides[side]);
        }
    }
    packages_init(&painter.packages, profile);
    paint(&painter, costs);
    packages_deinit(&painter.packages);
    calltree_deinit(&painter.tree);
}

void svg_write(const struct profile *profile, const struct svg_options *options, struct output *out)
{
    write_graph(profile, NULL, options, out);
}

void svg_write_diff(const struct diff *diff, const struct svg_options *options, struct output *out)
{
    write_graph(&diff->paired, diff, options, out);
}

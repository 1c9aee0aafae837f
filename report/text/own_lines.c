#include "report/text/own_lines.h"

#include "format/base/text.h"
#include "format/profile/frame_name.h"
#include "report/query/mine/own_costs.h"
#include "report/query/short_name.h"
#include "report/text/quality/findings.h"
#include "report/text/value_text.h"

#define MAX_LINES 4
#define LITTLE_PART 3   /* of the whole is in the user's functions, or less */
#define NOTABLE_PART 10 /* the dearest of them leads to at least this one */
#define SMALLEST_PART 50

static void add_name(struct buf *out, const struct profile *profile, uint32_t function)
{
    AUTO_BUF struct buf name = {0};
    add_function_name(&name, profile, &profile->functions.items[function]);
    add_short_name(out, buf_text(&name), "<...>");
}

static void add_line(struct buf *out, const struct profile *profile, size_t value,
                     const struct packages *packages, int64_t whole, const struct own_cost *cost)
{
    buf_printf(out, "yours %6s %8s  ", format_percent(cost->charged, whole).text,
               format_value(profile, value, cost->charged).text);
    add_name(out, profile, cost->function);
    if (cost->in_callee <= cost->self)
        return;
    const char *package = packages->name[cost->callee];
    buf_printf(out, ", %.0f%% in ", 100 * (double)cost->in_callee / (double)cost->charged);
    add_name(out, profile, cost->callee);
    if (package)
        buf_printf(out, *package == '[' ? " %s" : " [%s]", package);
}

void add_own_lines(const struct profile *profile, size_t value, const struct selection *selection,
                   line_vec *lines)
{
    AUTO_PACKAGES struct packages packages;
    packages_init(&packages, profile);
    CLEANUP(selector_deinit) struct selector selector = {0};
    struct selection whole_stacks = *selection;
    whole_stacks.is_mine = false;
    struct error *error =
        packages.is_mixed ? selector_init(&selector, profile, &whole_stacks) : NULL;
    error_destroy(error);
    if (!selector.stack_kept)
        return;
    struct own_costs costs;
    own_costs_find(&costs, profile, value, &selector, &packages);
    const bool is_telling = costs.rows.count && costs.self <= costs.whole / LITTLE_PART &&
                            costs.rows.items[0].charged >= costs.whole / NOTABLE_PART;
    for (size_t i = 0;
         i < MIN(costs.rows.count, (size_t)MAX_LINES) && (is_telling || selection->is_mine) &&
         costs.rows.items[i].charged >= costs.whole / SMALLEST_PART;
         i++) {
        AUTO_BUF struct buf line = {0};
        add_line(&line, profile, value, &packages, costs.whole, &costs.rows.items[i]);
        VEC_PUSH(lines, printable(buf_text(&line)));
    }
    VEC_FREE(&costs.rows);
}

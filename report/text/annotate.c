#include "report/text/annotate.h"

#include <inttypes.h>

#include "report/query/costs.h"
#include "report/query/find_function.h"
#include "report/text/value_text.h"

static void add_share(struct buf *out, const struct calltree *tree, int64_t amount)
{
    const struct profile *profile = tree->profile;
    buf_printf(out, "%6s %9s  ",
               amount ? format_percent(amount, tree->nodes.items[0].total).text : "",
               amount ? format_value(profile, profile->default_value, amount).text : "");
}

static void add_row(struct buf *out, const struct calltree *tree, const struct listing_row *row)
{
    if (row->kind == ROW_HEADING || row->kind == ROW_WARNING) {
        buf_printf(out, row->kind == ROW_HEADING ? "%s\n" : "Warning: %s\n", row->text);
        return;
    }
    add_share(out, tree, row->self);
    add_share(out, tree, row->total);
    if (row->kind == ROW_CODE)
        buf_printf(out, row->arrows ? "%8" PRIx64 : "%8" PRIu64, row->position);
    else
        buf_printf(out, "%8s", "");
    buf_printf(out, " %s %s%s\n", row->arrows ? row->arrows : "",
               row->arrows && row->kind == ROW_COMMENT ? "# " : "", row->text);
}

static struct error *add_listing(struct buf *out, const struct calltree *tree, uint32_t frame_name,
                                 const struct annotate_options *options, bool is_first)
{
    CLEANUP(listing_deinit) struct listing listing = {0};
    TRY((options->assembly ? list_assembly : list_source)(&listing, tree, frame_name,
                                                          &options->listing));
    const struct cost cost = cost_of_frame_name(tree, frame_name);
    buf_printf(out, "%s%16s  %16s\n", is_first ? "" : "\n", "Self", "Total");
    add_share(out, tree, cost.self);
    add_share(out, tree, cost.total);
    buf_printf(out, "%s\n\n", tree->frame_names.items[frame_name].text);
    VEC_FOR (row, &listing.rows)
        add_row(out, tree, row);
    return NULL;
}

struct error *annotate_write(const struct profile *profile, const struct annotate_options *options,
                             struct output *out)
{
    AUTO_CALLTREE struct calltree tree;
    calltree_init(&tree, profile, &(struct calltree_options){.key = KEY_FUNCTION});
    calltree_weigh(&tree, profile->default_value, NULL);
    AUTO_VEC u32_vec found = {0};
    TRY(find_functions(&tree, options->function, &found));
    struct error *error = NULL;
    bool has_listed = false;
    VEC_FOR (frame_name, &found) {
        struct error *its_error = add_listing(&out->buf, &tree, *frame_name, options, !has_listed);
        has_listed |= !its_error;
        error = error_first(error, its_error);
    }
    if (!error || (!has_listed && options->assembly))
        return error;
    if (has_listed)
        buf_printf(&out->buf, "\nWarning: %s\n", error->message);
    struct error *with_hint =
        has_listed ? NULL : error_new("%s; --asm shows its instructions", error->message);
    error_destroy(error);
    return with_hint;
}

#include "report/tui/workspace.h"

void workspace_init(struct workspace *workspace, const struct profile *profile,
                    const struct diff *diff, const struct listing_options *listing_options)
{
    *workspace = (struct workspace){.profile = profile,
                                    .diff = diff,
                                    .listing_options = listing_options,
                                    .value = profile->default_value};
    error_destroy(workspace_apply(workspace, true)); /* an empty selection cannot fail */
}

void forest_deinit(struct forest *forest)
{
    calltree_deinit(&forest->now);
    calltree_deinit(&forest->before);
}

void workspace_deinit(struct workspace *workspace)
{
    forest_deinit(&workspace->functions);
    forest_deinit(&workspace->folded_functions);
    selector_deinit(&workspace->selector);
    free((char *)workspace->selection.focus);
    free((char *)workspace->selection.ignore);
    free((char *)workspace->selection.hide);
    selection_deinit(&workspace->selection);
    pattern_deinit(&workspace->search);
}

struct error *workspace_apply(struct workspace *workspace, bool hiding_changed)
{
    struct selector selector;
    TRY(selector_init(&selector, workspace->profile, &workspace->selection));
    selector_deinit(&workspace->selector);
    workspace->selector = selector;
    workspace->shape += hiding_changed;
    workspace->weights++;
    return NULL;
}

const struct forest *workspace_grow(const struct workspace *workspace, struct forest *forest,
                                    enum frame_key key, bool folds_recursion)
{
    if (forest->shape != workspace->shape || forest->options.key != key) {
        forest_deinit(forest);
        *forest = (struct forest){
            .options = {.key = key,
                        .ignores_modules = workspace->diff != NULL,
                        .folds_recursion = folds_recursion,
                        .frame_hidden = workspace->selector.frame_hidden},
            .shape = workspace->shape,
        };
        calltree_init(&forest->now, workspace->profile, &forest->options);
        if (workspace->diff)
            calltree_init(&forest->before, workspace->profile, &forest->options);
    }
    if (forest->weights != workspace->weights) {
        forest->weights = workspace->weights;
        calltree_weigh(&forest->now, workspace->value, &workspace->selector);
        if (workspace->diff)
            calltree_weigh(&forest->before, VALUE_BEFORE, &workspace->selector);
    }
    return forest;
}

const struct forest *workspace_functions(struct workspace *workspace)
{
    return workspace_grow(workspace, &workspace->functions, KEY_FUNCTION, false);
}

const struct forest *workspace_call_paths(struct workspace *workspace)
{
    return workspace->folds_recursion
               ? workspace_grow(workspace, &workspace->folded_functions, KEY_FUNCTION, true)
               : workspace_functions(workspace);
}

uint32_t workspace_subject_label(const struct workspace *workspace, const struct calltree *tree)
{
    const struct profile *profile = workspace->profile;
    for (size_t i = 1; i < profile->frames.count; i++)
        if (profile->frames.items[i].function == workspace->subject && tree->label_of_frame[i])
            return tree->label_of_frame[i];
    return 0;
}

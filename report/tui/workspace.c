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

void pair_deinit(struct tree_pair *pair)
{
    other_events_deinit(&pair->others);
    calltree_deinit(&pair->now);
    calltree_deinit(&pair->before);
}

void workspace_deinit(struct workspace *workspace)
{
    pair_deinit(&workspace->functions);
    pair_deinit(&workspace->folded_functions);
    selector_deinit(&workspace->selector);
    free((char *)workspace->label);
    free((char *)workspace->selection.focus);
    free((char *)workspace->selection.ignore);
    free((char *)workspace->selection.hide);
    selection_deinit(&workspace->selection);
    pattern_deinit(&workspace->search);
}

struct error *workspace_apply(struct workspace *workspace, bool hiding_changed)
{
    struct selector selector;
    workspace->selection.labels.count = 0;
    if (workspace->label)
        VEC_PUSH(&workspace->selection.labels, workspace->label);
    TRY(selector_init(&selector, workspace->profile, &workspace->selection));
    selector_deinit(&workspace->selector);
    workspace->selector = selector;
    workspace->shape += hiding_changed;
    workspace->weights++;
    return NULL;
}

const struct tree_pair *workspace_grow(const struct workspace *workspace, struct tree_pair *pair,
                                       enum frame_key key, bool folds_recursion)
{
    if (pair->shape != workspace->shape || pair->options.key != key) {
        pair_deinit(pair);
        *pair = (struct tree_pair){
            .options = {.key = key,
                        .file_labels = workspace->diff ? &workspace->diff->files : NULL,
                        .ignores_modules = workspace->diff != NULL,
                        .folds_recursion = folds_recursion,
                        .frame_hidden = workspace->selector.frame_hidden},
            .shape = workspace->shape,
        };
        calltree_init(&pair->now, workspace->profile, &pair->options);
        if (workspace->diff)
            calltree_init(&pair->before, workspace->profile, &pair->options);
    }
    if (pair->weights != workspace->weights) {
        pair->weights = workspace->weights;
        calltree_weigh(&pair->now, workspace->value, &workspace->selector);
        other_events_deinit(&pair->others);
        other_events_init(&pair->others, &pair->now, workspace->value, &workspace->selector);
        if (workspace->diff)
            calltree_weigh(&pair->before, VALUE_BEFORE, &workspace->selector);
    }
    return pair;
}

const struct tree_pair *workspace_functions(struct workspace *workspace)
{
    return workspace_grow(workspace, &workspace->functions, KEY_FUNCTION, false);
}

const struct tree_pair *workspace_call_paths(struct workspace *workspace)
{
    return workspace->folds_recursion
               ? workspace_grow(workspace, &workspace->folded_functions, KEY_FUNCTION, true)
               : workspace_functions(workspace);
}

uint32_t workspace_subject_frame_name(const struct workspace *workspace,
                                      const struct calltree *tree)
{
    const struct profile *profile = workspace->profile;
    for (size_t i = 1; i < profile->frames.count; i++)
        if (profile->frames.items[i].function == workspace->subject && tree->frame_name_of_frame[i])
            return tree->frame_name_of_frame[i];
    return 0;
}

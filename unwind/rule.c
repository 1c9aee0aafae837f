#include "unwind/rule.h"

const struct unwind_rule outermost_rule = {.outermost = true};

const struct unwind_rule *rule_keep(const struct unwind_rule *rule, struct arena *arena)
{
    return arena_copy(arena, rule, sizeof *rule + rule->recipe_count * sizeof *rule->recipes);
}

static bool is_in_frame(const struct recipe *recipe)
{
    return recipe->base == BASE_CFA && recipe->load && recipe->offset < 0;
}

int32_t rule_record_offset(const struct unwind_rule *rule, const struct arch *arch)
{
    for (size_t i = 1; i < rule->recipe_count && is_in_frame(&rule->recipes[0]); i++) {
        const struct recipe *recipe = &rule->recipes[i];
        if (recipe->target == arch->fp && is_in_frame(recipe) &&
            recipe->offset + 8 == rule->recipes[0].offset)
            return recipe->offset;
    }
    return 0;
}

struct plain_rule rule_as_plain(const struct unwind_rule *rule, const struct arch *arch)
{
    const struct plain_rule none = {0};
    if (!rule || rule->outermost || rule->signal_frame || rule->guessed || rule->cfa_is_floor ||
        rule->cfa.load || rule->cfa.offset < 0 ||
        (rule->cfa.base != arch->sp && rule->cfa.base != arch->fp))
        return none;
    struct plain_rule plain = {.cfa_offset = (uint32_t)rule->cfa.offset,
                               .from_fp = rule->cfa.base == arch->fp};
    for (size_t i = 0; i < rule->recipe_count; i++) {
        const struct recipe *recipe = &rule->recipes[i];
        const bool is_saved = is_in_frame(recipe) && recipe->offset >= INT16_MIN;
        if (recipe->target == arch->sp || (recipe->target == arch->fp && !is_saved))
            return none;
        if (recipe->target == arch->fp)
            plain.fp_offset = (int16_t)recipe->offset;
        if (recipe->target == arch->pc && is_saved)
            plain.return_offset = (int16_t)recipe->offset;
    }
    plain.is_link_leaf = rule_needs_link(rule, arch) && !plain.from_fp && !plain.fp_offset;
    return plain;
}

#include "unwind/rule.h"

const struct unwind_rule outermost_rule = {.outermost = true};

const struct unwind_rule *rule_keep(const struct unwind_rule *rule, struct arena *arena)
{
    return arena_copy(arena, rule, sizeof *rule + rule->recipe_count * sizeof *rule->recipes);
}

#include "report/resolve/rules/repairs.h"

#include "format/base/path.h"
#include "format/base/text.h"

/* The loader says that it has no caller only from its second instruction on. */
static bool is_start_of_loader(const struct module_code *code, uint64_t pc)
{
    return pc == code->binary->header.e_entry &&
           text_starts_with(path_base(code->module->path), "ld-");
}

/* glibc's lazy binding does not count the two words that the first PLT entry has pushed. */
static bool ends_below_its_return(const struct unwind_rule *rule, const struct arch *arch)
{
    for (size_t i = 0; i < rule->recipe_count; i++)
        if (rule->recipes[i].target == arch->sp)
            return false;
    const struct recipe *pc = &rule->recipes[0];
    return rule->cfa.base == arch->sp && !rule->cfa.load && pc->base == BASE_CFA && pc->load &&
           pc->offset == 8 && rule->recipe_count < MAX_REGISTERS;
}

static bool runs_straight_into_epilogue(const struct module_code *code, uint64_t pc)
{
    enum {
        MAX_INSTRUCTIONS = 32
    };
    struct instruction each;
    for (int i = 0;
         i < MAX_INSTRUCTIONS && code->arch->decode(elf_file_bytes_at(code->binary, pc), &each);
         i++) {
        if (instruction_loads(&each, code->arch->return_column))
            return true;
        if (each.effect >= EFFECT_BRANCH && each.effect != EFFECT_JUMP)
            break;
        pc += each.length + (each.effect == EFFECT_JUMP ? (uint64_t)each.amount : 0);
    }
    return false;
}

/*
 * To deliver an exception, libgcc overwrites the registers that it has saved with the handler's,
 * which takes a few percent of a throw. The return address then belongs to a frame further up.
 */
static bool may_return_to_handler(const struct module_code *code, uint64_t pc,
                                  const struct unwind_rule *rule)
{
    static const char *const throwers[] = {"_Unwind_RaiseException", "_Unwind_Resume",
                                           "_Unwind_Resume_or_Rethrow", "_Unwind_ForcedUnwind"};
    if (rule->recipe_count <= __builtin_popcountll(code->arch->callee_saved) ||
        !runs_straight_into_epilogue(code, pc))
        return false;
    const struct symbol *function = symtab_find(module_symbols(code->module), pc);
    return function && text_is_among(function->name, throwers, ARRAY_SIZE(throwers));
}

const struct unwind_rule *repaired_rule(const struct module_code *code, uint64_t pc,
                                        const struct unwind_rule *recorded)
{
    if (!recorded->recipe_count || recorded->signal_frame)
        return recorded;
    if (is_start_of_loader(code, pc))
        return &outermost_rule;
    const bool is_short = ends_below_its_return(recorded, code->arch);
    if (!is_short && !may_return_to_handler(code, pc, recorded))
        return recorded;
    union rule_draft draft;
    memcpy(&draft, recorded, sizeof *recorded + recorded->recipe_count * sizeof *recorded->recipes);
    if (is_short)
        rule_add(&draft.rule,
                 (struct recipe){.target = code->arch->sp, .base = BASE_CFA, .offset = 16});
    else
        draft.rule.cfa_is_floor = true;
    return rule_keep(&draft.rule, code->arena);
}

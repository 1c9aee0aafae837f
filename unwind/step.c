/* One step by one rule. */
#include "unwind/expr.h"
#include "unwind/walker.h"

/* Every step but these moves up a finite stack, so every walk ends. */
#define MAX_STEPS_WITHOUT_PROGRESS 16

enum outcome {
    FOUND,
    UNKNOWN,
    OUTSIDE_THE_COPY,
};

static inline enum outcome follow(const struct frame_state *state, const struct recipe *recipe,
                                  uint64_t cfa, uint64_t *value)
{
    uint64_t base = cfa;
    if (recipe->base == BASE_EXPRESSION) {
        if (!expr_evaluate(recipe->ops, recipe->op_count, state, cfa, &base))
            return UNKNOWN;
    } else if (recipe->base != BASE_CFA) {
        base = state->registers[recipe->base];
    }
    if (!base)
        return UNKNOWN;
    *value = base + (uint64_t)(int64_t)recipe->offset;
    return !recipe->load || stack_read(state, *value, value) ? FOUND : OUTSIDE_THE_COPY;
}

static bool restore_registers(const struct frame_state *state, struct step *step)
{
    const uint64_t sp = state->registers[state->arch->sp];
    step->caller.sp = step->cfa;
    for (size_t i = 0; i < step->rule->recipe_count; i++) {
        const struct recipe *recipe = &step->rule->recipes[i];
        uint64_t *value = &step->values[i];
        const enum outcome outcome = follow(state, recipe, step->cfa, value);
        if (outcome != FOUND && recipe->target == state->arch->pc)
            return fail(step, outcome == OUTSIDE_THE_COPY ? STOP_STACK_ENDS : STOP_BAD_FRAME);
        /* An epilogue's rule still names the slot that was popped; the register has the value. */
        if (outcome != FOUND)
            *value =
                outcome == OUTSIDE_THE_COPY && *value < sp ? state->registers[recipe->target] : 0;
        if (recipe->target == state->arch->pc)
            step->caller.address = *value &= state->arch->code_address_mask;
        else if (recipe->target == state->arch->sp)
            step->caller.sp = *value;
    }
    return true;
}

bool plan_step_with_cfa(struct walker *walker, const struct unwind_rule *rule, uint64_t cfa,
                        struct step *step)
{
    const struct frame_state *state = &walker->state;
    step->rule = rule;
    step->guessed = rule->guessed;
    step->caller = (struct walk_frame){.kind = rule->signal_frame ? ADDRESS_EXACT : ADDRESS_RETURN};
    step->cfa = cfa;
    if (!restore_registers(state, step))
        return false;

    const uint64_t sp = state->registers[state->arch->sp];
    if (rule->guessed && rule->recipes[0].load && step->caller.sp <= sp &&
        stack_region_at(state, step->caller.sp) == stack_region_at(state, sp))
        return fail(step, STOP_BAD_FRAME);
    if (step->caller.sp <= sp || !stack_region_at(state, step->caller.sp)) {
        const bool may_stay = step->caller.sp == sp || rule->guessed || rule->signal_frame ||
                              is_on_another_stack(state, step->caller.sp) ||
                              rule->recipes[0].base != BASE_CFA;
        if (!may_stay || ++walker->steps_without_progress > MAX_STEPS_WITHOUT_PROGRESS)
            return fail(step, STOP_BAD_FRAME);
    }
    step->caller.site = walker->code->find(walker->code, step->caller.address, step->caller.kind);
    if (!step->caller.address)
        return fail(step, STOP_NO_ADDRESS);
    if (!step->caller.site || (rule->guessed && step->caller.site->never_returned_to))
        return fail(step, STOP_BAD_FRAME);
    return true;
}

bool plan_step(struct walker *walker, const struct unwind_rule *rule, struct step *step)
{
    uint64_t cfa;
    return follow(&walker->state, &rule->cfa, 0, &cfa) == FOUND
               ? plan_step_with_cfa(walker, rule, cfa, step)
               : fail(step, STOP_BAD_FRAME);
}

void take_step(struct walker *walker, const struct step *step)
{
    for (size_t i = 0; i < step->rule->recipe_count; i++)
        walker->state.registers[step->rule->recipes[i].target] = step->values[i];
    const struct arch *arch = walker->state.arch;
    walker->state.registers[arch->sp] = step->caller.sp;
    /* The call has overwritten what the caller had there. */
    if (arch_has_link_register(arch) && !step->rule->signal_frame)
        walker->state.registers[arch->return_column] = 0;
    walker->sp_is_floor = step->rule->cfa_is_floor;
    walker->walk->guessed |= step->guessed;
    VEC_PUSH(&walker->walk->frames, step->caller);
}

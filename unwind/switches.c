/* Steps between the stack of a runtime's task and that of the thread which runs it. */
#include "unwind/walker.h"

static bool plan_return(const struct walker *walker, const struct code_site *site,
                        struct resume_point to, enum likelihood at_least, struct step *step)
{
    static const struct unwind_rule no_change = {0};
    const struct code_site *caller = walker->code->find(walker->code, to.pc, ADDRESS_RETURN);
    *step =
        (struct step){.rule = &no_change, .caller = {to.pc, ADDRESS_RETURN, to.sp, caller, NULL}};
    return caller && !caller->never_returned_to &&
           walker->code->calls(walker->code, caller, site) >= at_least;
}

/* As if the site's frame were at `sp`. It must have been called from the frame above that. */
static bool plan_from(const struct walker *walker, const struct code_site *site, uint64_t sp,
                      enum likelihood at_least, struct step *step)
{
    const struct arch *arch = walker->state.arch;
    const uint64_t top = sp + site->switch_frame_size;
    struct resume_point to = {.sp = top + arch->call_push_size};
    if (arch_has_link_register(arch) && top == sp)
        to.pc = walker->state.registers[arch->return_column];
    else if (!stack_read(&walker->state, arch_has_link_register(arch) ? sp : top, &to.pc))
        return false;
    return plan_return(walker, site, to, at_least, step);
}

/* The task's stack may have been moved since, without the return address. */
static bool plan_resumption(struct walker *walker, const struct code_site *site, struct step *step)
{
    if (!plan_return(walker, site, walker->task, POSSIBLE, step))
        return false;
    /* The caller has no frame yet, and has kept its own return address in a register. */
    const struct unwind_rule *rule = step->caller.site->rule;
    if (rule && rule->recipe_count && !rule->recipes[0].load &&
        rule->recipes[0].base < MAX_REGISTERS)
        walker->state.registers[rule->recipes[0].base] = walker->task.link;
    return true;
}

static bool plan_return_to_task(struct walker *walker, const struct code_site *site,
                                struct step *step)
{
    const bool suspends = site->stack_switch == SWITCH_SUSPENDS;
    if (is_on_another_stack(&walker->state, walker->task.sp) &&
        (suspends ? plan_resumption(walker, site, step)
                  : plan_from(walker, site, walker->task.sp, CERTAIN, step))) {
        walker->task = (struct resume_point){0};
        return true;
    }
    /* It has yet to switch, or has switched back. It may be in a helper that saves a register. */
    const struct arch *arch = walker->state.arch;
    const uint64_t sp = walker->state.registers[arch->sp];
    const bool is_innermost = VEC_LAST(&walker->walk->frames).kind == ADDRESS_EXACT ||
                              (!suspends && walker->walk->frames.count == 2);
    if (is_innermost && !walker->is_off_task &&
        plan_from(walker, site, sp, suspends ? POSSIBLE : CERTAIN, step))
        return true;
    /* It was on the system stack already, and has kept its stack pointer at the new one. */
    uint64_t kept;
    return !suspends &&
           stack_read(&walker->state, sp + (arch_has_link_register(arch) ? 8 : 0), &kept) &&
           kept > sp && plan_from(walker, site, kept, CERTAIN, step);
}

/* The rule that leads from the first frame, whose frame pointer is then in its register. */
static const struct unwind_rule *rule_of_first_frame(struct walker *walker,
                                                     const struct code_site *site)
{
    const struct arch *arch = walker->state.arch;
    const struct unwind_rule *by_fp = walker->cpu->frame_pointer_rule;
    const uint64_t sp = walker->state.registers[arch->sp];
    uint64_t *fp = &walker->state.registers[arch->fp];
    /* It is the callee's if that was the leaf, which may have saved ours below all that is read. */
    if (!arch_has_link_register(arch)) {
        if (*fp + (uint64_t)by_fp->cfa.offset == sp)
            stack_read(&walker->state, *fp, fp);
        return by_fp;
    }
    if (*fp + 8 < sp && !is_on_another_stack(&walker->state, *fp) &&
        !stack_read(&walker->state, *fp, fp))
        *fp = 0;
    return site->rule;
}

/* The frame pointer is still that of the first frame, and the copy ends where the task was left. */
static bool plan_return_to_system(struct walker *walker, const struct code_site *site,
                                  struct step *step)
{
    const struct arch *arch = walker->state.arch;
    const uint64_t sp = walker->state.registers[arch->sp];
    const struct unwind_rule *rule = rule_of_first_frame(walker, site);
    if (!site->switch_frame_size || !rule || rule->outermost || !plan_step(walker, rule, step))
        return false;
    if (is_on_another_stack(&walker->state, step->cfa))
        walker->task = (struct resume_point){.sp = sp + site->switch_frame_size +
                                                   (uint64_t)arch->call_push_size};
    return true;
}

bool plan_step_across(struct walker *walker, const struct code_site *site, struct step *step)
{
    if (site->stack_switch == SWITCH_DROPS_TASK) {
        walker->task = (struct resume_point){0};
        return false;
    }
    const bool found = site->stack_switch == SWITCH_ONTO_TASK
                           ? plan_return_to_system(walker, site, step)
                           : plan_return_to_task(walker, site, step);
    step->guessed = false;
    return found;
}

/* Steps between the stack of a runtime's task and that of the thread which runs it. */
#include "unwind/walker.h"

/* As if the site's frame were at `sp`. It must have been called from the frame above that. */
static bool plan_from(const struct walker *walker, const struct code_site *site, uint64_t sp,
                      enum likelihood at_least, struct step *step)
{
    struct walker moved = *walker;
    moved.state.registers[moved.state.arch->sp] = sp + site->switch_frame_size;
    return plan_step(&moved, walker->cpu->bare_rule, step) &&
           walker->code->calls(walker->code, step->caller.site, site) >= at_least;
}

/* The task's stack may have been moved since, without the return address. */
static bool plan_resumption(const struct walker *walker, const struct code_site *site,
                            struct step *step)
{
    static const struct unwind_rule no_change = {0};
    const struct code_site *caller =
        walker->code->find(walker->code, walker->task.pc, ADDRESS_RETURN);
    *step = (struct step){.rule = &no_change,
                          .caller = {walker->task.pc, ADDRESS_RETURN, walker->task.sp, caller}};
    return caller && walker->code->calls(walker->code, caller, site) != IMPOSSIBLE;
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
    /* It has yet to switch, or has switched back. */
    uint64_t sp = walker->state.registers[walker->state.arch->sp];
    if (VEC_LAST(&walker->walk->frames).kind == ADDRESS_EXACT && !walker->is_off_task)
        return plan_from(walker, site, sp, suspends ? POSSIBLE : CERTAIN, step);
    /* It was on the system stack already, and has kept its stack pointer at the new one. */
    return !suspends && stack_read(&walker->state, sp, &sp) &&
           plan_from(walker, site, sp, CERTAIN, step);
}

/* The frame pointer is still that of the first frame, and the copy ends where the task was left. */
static bool plan_return_to_system(struct walker *walker, const struct code_site *site,
                                  struct step *step)
{
    const struct arch *arch = walker->state.arch;
    const struct unwind_rule *by_fp = walker->cpu->frame_pointer_rule;
    const uint64_t sp = walker->state.registers[arch->sp];
    uint64_t *fp = &walker->state.registers[arch->fp];
    if (*fp + (uint64_t)by_fp->cfa.offset == sp) /* the callee's, which was the leaf */
        stack_read(&walker->state, *fp, fp);
    if (!site->switch_frame_size || !plan_step(walker, by_fp, step))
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

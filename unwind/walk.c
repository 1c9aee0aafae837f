#include "unwind/walk.h"

#include "unwind/walker.h"

#define MAX_SCRIPT_JIT_FRAME 128
#define MAX_FIRST_FRAME 128
#define MAX_ATTEMPTS 16 /* wrong leads that the searches of one walk may follow */

/* Past code that keeps no frame pointer, the kernel's chain skips callers or is nonsense. */
static enum walk_stop follow_chain(struct walker *walker, const struct address_chain *chain)
{
    for (size_t i = 0; i < chain->count; i++) {
        const struct code_site *site =
            walker->code->find(walker->code, chain->addresses[i], ADDRESS_RETURN);
        if (!site || site->never_returned_to)
            break;
        VEC_PUSH(&walker->walk->frames,
                 {.address = chain->addresses[i], .kind = ADDRESS_RETURN, .site = site});
        if (site->rule && site->rule->outermost)
            return STOP_ROOT;
        if (!site->keeps_frame_pointer)
            break;
    }
    return STOP_NO_FRAME_POINTER;
}

/* Of a leaf that has made no frame record, by the link register, which perf asks for. Or NULL. */
static const struct code_site *linked_caller(struct walker *walker, const struct code_site *leaf,
                                             uint64_t link, uint64_t first_in_chain)
{
    const struct code_site *caller =
        link ? walker->code->find(walker->code, link, ADDRESS_RETURN) : NULL;
    if (!caller || leaf->rule)
        return caller && rule_needs_link(leaf->rule, walker->state.arch) ? caller : NULL;
    /* Had it called anything, the register would lead back into its own code. */
    const bool is_plausible = !leaf->has_code && caller->has_code && link != first_in_chain &&
                              walker->code->calls(walker->code, caller, leaf) != IMPOSSIBLE;
    return is_plausible ? caller : NULL;
}

/* With no stack to find it in, the leaf's own caller may be missing from the chain. */
static enum walk_stop follow_chain_alone(struct walker *walker, const struct code_site *leaf,
                                         const struct address_chain *chain)
{
    const struct arch *arch = walker->state.arch;
    const uint64_t link =
        arch_has_link_register(arch)
            ? walker->state.registers[arch->return_column] & arch->code_address_mask
            : 0;
    const struct code_site *caller = linked_caller(walker, leaf, link, chain->addresses[0]);
    if (caller) {
        VEC_PUSH(&walker->walk->frames, {.address = link, .kind = ADDRESS_RETURN, .site = caller});
        walker->walk->guessed |= !leaf->rule || leaf->rule->guessed;
        if (caller->rule && caller->rule->outermost)
            return STOP_ROOT;
    }
    walker->walk->guessed |= !(caller ? caller : leaf)->keeps_frame_pointer;
    return follow_chain(walker, chain);
}

/* A step without unwind data is checked against the call that it claims to return from. */
static bool plan_checked_step(struct walker *walker, const struct code_site *site,
                              const struct unwind_rule *rule, struct step *step)
{
    if (!plan_step(walker, rule, step))
        return false;
    /* A frame pointer that the function was seen to set up needs no more proof. */
    const bool is_checked = rule->guessed && site->has_code &&
                            (!site->rule || rule->cfa.base != walker->state.arch->fp);
    if (is_checked && step->caller.site->follows_call &&
        walker->code->calls(walker->code, step->caller.site, site) == IMPOSSIBLE)
        return fail(step, STOP_NO_RULE);
    return true;
}

/*
 * An interpreter's JIT keeps its values elsewhere, so its frame is a few saved registers. It may
 * leave the frame pointer as its caller had it, which would skip that caller.
 */
static bool plan_step_from_script(struct walker *walker, const struct code_site *site,
                                  struct step *step)
{
    const struct arch *arch = walker->state.arch;
    const uint64_t sp = walker->state.registers[arch->sp];
    struct walker trial = *walker;
    for (uint64_t slot = sp, word;
         slot - sp < MAX_SCRIPT_JIT_FRAME && stack_read(&walker->state, slot, &word); slot += 8) {
        trial.state.registers[arch->sp] = slot;
        if (word && plan_step(&trial, walker->cpu->bare_rule, step) &&
            step->caller.site->has_code &&
            walker->code->calls(walker->code, step->caller.site, site) != IMPOSSIBLE)
            return walker->state.registers[arch->fp] - sp >= slot - sp;
    }
    return false;
}

/* Its second word is the caller's frame pointer if its own points there, and else padding. */
static bool plan_step_from_trampoline(struct walker *walker, struct step *step)
{
    const struct frame_state *state = &walker->state;
    const bool has_record = state->registers[state->arch->fp] == state->registers[state->arch->sp];
    if (VEC_LAST(&walker->walk->frames).kind != ADDRESS_RETURN ||
        !plan_step(walker,
                   has_record ? walker->cpu->frame_pointer_rule : walker->cpu->half_built_rule,
                   step))
        return false;
    step->guessed = false;
    return true;
}

/*
 * A JIT's leaf may have no frame. Its link register then leads to other code, and elsewhere than
 * the newest record does. In one that has a frame, it leads where that does, or back into itself.
 */
static bool plan_step_from_jit_leaf(struct walker *walker, const struct code_site *site,
                                    struct step *step)
{
    struct step by_record;
    return arch_has_link_register(walker->state.arch) && site->is_anonymous &&
           plan_step(walker, walker->cpu->entry_rule, step) && step->caller.site != site &&
           !step->caller.site->is_unlisted &&
           walker->code->calls(walker->code, step->caller.site, site) != IMPOSSIBLE &&
           !(plan_step(walker, walker->cpu->frame_pointer_rule, &by_record) &&
             by_record.caller.address == step->caller.address);
}

/* musl gets to the caller of main by jumps alone, so that one's record holds two zeros. */
static bool has_empty_record(struct walker *walker, const struct unwind_rule *rule)
{
    const struct arch *arch = walker->state.arch;
    const int32_t record = rule_record_offset(rule, arch);
    struct step step;
    uint64_t saved_fp = 0;
    return record && !plan_step(walker, rule, &step) && step.failure == STOP_NO_ADDRESS &&
           step.cfa - walker->state.registers[arch->sp] <= MAX_FIRST_FRAME &&
           stack_read(&walker->state, step.cfa + (uint64_t)(int64_t)record, &saved_fp) && !saved_fp;
}

/* False if the walk is over, which it may be because a search has taken it to the root. */
static bool find_step(struct walker *walker, const struct code_site *site, struct step *step,
                      enum walk_stop *stop)
{
    const struct unwind_rule *by_fp = walker->cpu->frame_pointer_rule;
    const struct unwind_rule *rule = site->rule ? site->rule : by_fp;
    const struct walk *walk = walker->walk;
    const struct code_site *callee =
        walk->frames.count > 1 ? walk->frames.items[walk->frames.count - 2].site : site;
    if (!site->has_code && callee->has_code && walker->code->notice_call)
        walker->code->notice_call(site, callee);
    if (site->is_trampoline && plan_step_from_trampoline(walker, step))
        return true;
    if (VEC_LAST(&walk->frames).kind == ADDRESS_EXACT &&
        plan_step_from_jit_leaf(walker, site, step))
        return true;
    if (walker->sp_is_floor && rule->cfa.base == walker->state.arch->sp && !rule->signal_frame &&
        !recover_sp(walker, site, stop))
        return false;
    if ((walker->runs_script || site->is_trampoline) && !site->has_code &&
        plan_step_from_script(walker, site, step))
        return true;
    if (plan_checked_step(walker, site, rule, step))
        return true;
    if (site->may_run_main && (has_empty_record(walker, rule) || has_empty_record(walker, by_fp))) {
        *stop = STOP_ROOT;
        return false;
    }
    if (walker->lacks_registers && walk->frames.count == 1 &&
        rule_needs_link(rule, walker->state.arch)) {
        *stop = recover_link(walker, site);
        return false;
    }
    *stop = rule->guessed ? STOP_NO_RULE : step->failure;
    const uint8_t base = missing_base(walker, rule);
    if (base != MAX_REGISTERS && (site->rule || !site->has_code))
        return recover_base(walker, site, rule, base, stop) && plan_step(walker, rule, step);
    const bool lacks_value = rule->cfa.base == BASE_EXPRESSION && *stop == STOP_BAD_FRAME;
    if (!rule->guessed && !lacks_value)
        return false;
    if (rule->guessed && rule != by_fp && plan_step(walker, by_fp, step) &&
        walker->code->calls(walker->code, step->caller.site, site) != IMPOSSIBLE)
        return true;
    if ((site->has_code || site->is_anonymous) && scan_for_caller(walker, site))
        *stop = STOP_ROOT;
    return false;
}

enum walk_stop walk_to_end(struct walker *walker, const struct address_chain *chain)
{
    /*
     * A leaf often keeps no frame pointer, so the kernel's chain would skip its caller. Rules are
     * used until a frame that does keep one, and the chain from there on.
     */
    const struct arch *arch = walker->state.arch;
    for (bool fp_as_sampled = true;;) {
        const struct code_site *site = VEC_LAST(&walker->walk->frames).site;
        struct step step;
        if (site->stack_switch && !chain->count && plan_step_across(walker, site, &step)) {
            take_step(walker, &step);
            continue;
        }
        enum walk_stop stop;
        const struct bridge *bridge = bridge_ahead(walker);
        if (bridge && !cross_bridge(walker, bridge, &stop))
            return stop;
        if (bridge)
            continue;
        if (site->rule && site->rule->outermost)
            return site->stack_switch == SWITCH_OFF_TASK && walker->is_off_task ? STOP_STACK_ENDS
                                                                                : STOP_ROOT;
        if (chain->count && !walker->state.region_count)
            return follow_chain_alone(walker, site, chain);
        if (chain->count && fp_as_sampled && site->keeps_frame_pointer)
            return follow_chain(walker, chain);
        if (!find_step(walker, site, &step, &stop))
            return stop;
        const uint64_t fp = walker->state.registers[arch->fp];
        take_step(walker, &step);
        fp_as_sampled &= walker->state.registers[arch->fp] == fp;
    }
}

/*
 * Most stacks have only plain rules, which need no registers but two. If this one turns out to need
 * more, or ends anywhere but at its root, it is left to the full walk.
 */
static bool walk_plainly(const struct walker *walker)
{
    const struct frame_state *state = &walker->state;
    struct walk *walk = walker->walk;
    uint64_t sp = state->registers[state->arch->sp], fp = state->registers[state->arch->fp];
    const struct code_site *site = walk->frames.items[0].site;
    if (site->plain.is_link_leaf) {
        const uint64_t address =
            state->registers[state->arch->return_column] & state->arch->code_address_mask;
        sp += site->plain.cfa_offset;
        site = walker->code->find(walker->code, address, ADDRESS_RETURN);
        VEC_PUSH(&walk->frames, {address, ADDRESS_RETURN, sp, site, NULL});
    }
    while (site && site->plain.return_offset) {
        const struct plain_rule rule = site->plain;
        const uint64_t base = rule.from_fp ? fp : sp, cfa = base + rule.cfa_offset;
        const uint64_t fp_slot = cfa + (uint64_t)(int64_t)rule.fp_offset;
        uint64_t address;
        if (!base || cfa <= sp ||
            !stack_read(state, cfa + (uint64_t)(int64_t)rule.return_offset, &address))
            break;
        address &= state->arch->code_address_mask;
        if (rule.fp_offset && !stack_read(state, fp_slot, &fp) && fp_slot >= sp)
            fp = 0;
        sp = cfa;
        site = walker->code->find(walker->code, address, ADDRESS_RETURN);
        VEC_PUSH(&walk->frames, {address, ADDRESS_RETURN, sp, site, NULL});
    }
    if (site && site->rule && site->rule->outermost && !site->stack_switch)
        return true;
    walk->frames.count = 1;
    return false;
}

/* The recorder may have read what the rule needs a little late, so the caller is checked. */
static bool plan_step_to_cfa(struct walker *walker, const struct code_site *site, uint64_t cfa,
                             struct step *step)
{
    return cfa && site->rule && site->rule->cfa.base == BASE_EXPRESSION && !site->rule->outermost &&
           plan_step_with_cfa(walker, site->rule, cfa, step) &&
           walker->code->calls(walker->code, step->caller.site, site) != IMPOSSIBLE;
}

void walk_stack(const struct arch *arch, const struct sample_event *sample, struct code_map *code,
                struct walk *walk)
{
    int attempts_left = MAX_ATTEMPTS;
    struct walker walker = {
        .cpu = unwind_cpu_for(arch),
        .code = code,
        .walk = walk,
        .lacks_registers = sample->flags & SAMPLE_ONLY_PC_AND_SP,
        .runs_script = sample->script_count > 0 && !sample->bridges.count,
        .is_off_task = sample->flags & SAMPLE_OFF_TASK,
        .task = sample->task,
        .bridges = sample->bridges,
        .attempts_left = &attempts_left,
        .state = {.arch = arch, .regions = sample->regions, .region_count = sample->region_count},
    };
    memcpy(walker.state.registers, sample->registers, sizeof walker.state.registers);
    walk->frames.count = 0;
    walk->guessed = walk->skips_caller = false;
    walk->stop = STOP_NO_RULE;
    const uint64_t pc = sample->registers[arch->pc];
    const struct code_site *site = code->find(code, pc, ADDRESS_EXACT);
    if (!site)
        return;
    VEC_PUSH(&walk->frames, {.address = pc, .sp = sample->registers[arch->sp], .site = site});
    if (!sample->user_chain.count && !sample->bridges.count && walk_plainly(&walker)) {
        walk->stop = STOP_ROOT;
        return;
    }
    struct step step;
    if (!site->rule && sample->flags & (SAMPLE_RETURN_AS_CALLED | SAMPLE_RETURN_ABOVE_SP) &&
        !bridge_ahead(&walker) &&
        plan_step(&walker,
                  sample->flags & SAMPLE_RETURN_AS_CALLED ? walker.cpu->entry_rule
                                                          : walker.cpu->half_built_rule,
                  &step))
        take_step(&walker, &step);
    if (plan_step_to_cfa(&walker, site, sample->leaf_cfa, &step))
        take_step(&walker, &step);
    walk->stop = walk_to_end(&walker, &sample->user_chain);
}

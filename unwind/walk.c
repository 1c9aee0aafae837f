#include "unwind/walk.h"

#include "unwind/cpu.h"
#include "unwind/expr.h"

/* Every step but these moves up a finite stack, so every walk ends. */
#define MAX_STEPS_WITHOUT_PROGRESS 16

/* Bounds on searching for a frame's base: how far up, and how many wrong leads in one walk. */
#define MAX_SEARCH_BYTES MIB
#define MAX_SCAN_BYTES (16 * KIB)
#define MAX_SCRIPT_JIT_FRAME 128
#define MAX_ATTEMPTS 16

struct walker {
    const struct unwind_cpu *cpu;
    struct code_map *code;
    struct walk *walk;
    struct frame_state state;
    int steps_without_progress;
    bool lacks_registers; /* the sample has only pc and sp */
    bool runs_script;
    int *attempts_left;
};

/* A step that has been worked out, and not yet taken. */
struct step {
    const struct unwind_rule *rule;
    uint64_t cfa;
    uint64_t values[MAX_REGISTERS]; /* by recipe */
    struct walk_frame caller;
    bool guessed;
    enum walk_stop failure;
};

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

static bool fail(struct step *step, enum walk_stop failure)
{
    step->failure = failure;
    return false;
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

static bool plan_step(struct walker *walker, const struct unwind_rule *rule, struct step *step)
{
    const struct frame_state *state = &walker->state;
    step->rule = rule;
    step->guessed = rule->guessed;
    step->caller = (struct walk_frame){.kind = rule->signal_frame ? ADDRESS_EXACT : ADDRESS_RETURN};
    if (follow(state, &rule->cfa, 0, &step->cfa) != FOUND)
        return fail(step, STOP_BAD_FRAME);
    if (!restore_registers(state, step))
        return false;

    const uint64_t sp = state->registers[state->arch->sp];
    if (rule->guessed && rule->recipes[0].load && step->caller.sp <= sp &&
        stack_region_at(state, step->caller.sp) == stack_region_at(state, sp))
        return fail(step, STOP_BAD_FRAME);
    if (step->caller.sp <= sp || !stack_region_at(state, step->caller.sp)) {
        const bool may_stay = step->caller.sp == sp || rule->guessed || rule->signal_frame ||
                              rule->recipes[0].base != BASE_CFA;
        if (!may_stay || ++walker->steps_without_progress > MAX_STEPS_WITHOUT_PROGRESS)
            return fail(step, STOP_BAD_FRAME);
    }
    step->caller.site = walker->code->find(walker->code, step->caller.address, step->caller.kind);
    if (!step->caller.site || (rule->guessed && step->caller.site->never_returned_to))
        return fail(step, STOP_BAD_FRAME);
    return true;
}

static void take_step(struct walker *walker, const struct step *step)
{
    for (size_t i = 0; i < step->rule->recipe_count; i++)
        walker->state.registers[step->rule->recipes[i].target] = step->values[i];
    walker->state.registers[walker->state.arch->sp] = step->caller.sp;
    walker->walk->guessed |= step->guessed;
    VEC_PUSH(&walker->walk->frames, step->caller);
}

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

static enum walk_stop walk_to_end(struct walker *walker, const struct address_chain *chain);

/* The register that the rule builds on, if the sample lacked it and no callee has saved it. */
static uint8_t missing_base(const struct walker *walker, const struct unwind_rule *rule)
{
    const uint8_t base =
        rule->cfa.base == BASE_EXPRESSION ? walker->state.arch->fp : rule->cfa.base;
    return walker->lacks_registers && base < MAX_REGISTERS && !walker->state.registers[base]
               ? base
               : MAX_REGISTERS;
}

/*
 * Return addresses of calls that have returned stay on the stack, and a search may find a whole
 * chain of them. Where that chain meets the live one, a call leads to another function than the
 * frame below it.
 */
static bool calls_are_possible(const struct walker *walker, size_t first_caller)
{
    const struct walk_frame *frames = walker->walk->frames.items;
    for (size_t i = first_caller; i < walker->walk->frames.count; i++)
        if (frames[i].site->follows_call &&
            walker->code->calls(walker->code, frames[i].site, frames[i - 1].site) == IMPOSSIBLE)
            return false;
    return true;
}

/* Takes the step only if the walk then gets to the root. */
static bool leads_to_root(const struct walker *walker, const struct step *step)
{
    struct walker trial = *walker;
    const size_t frame_count = walker->walk->frames.count;
    --*walker->attempts_left;
    take_step(&trial, step);
    if (walk_to_end(&trial, &(struct address_chain){0}) == STOP_ROOT &&
        calls_are_possible(walker, frame_count))
        return true;
    walker->walk->frames.count = frame_count;
    return false;
}

/* Tries values for the register from `lowest` up, until a caller is as likely as `wanted`. */
static bool search_for_base(struct walker *walker, const struct code_site *site,
                            const struct unwind_rule *rule, uint8_t base, uint64_t lowest,
                            enum likelihood wanted)
{
    for (uint64_t value = lowest;
         value - lowest < MAX_SEARCH_BYTES && stack_region_at(&walker->state, value) &&
         *walker->attempts_left > 0;
         value += 8) {
        struct step step;
        walker->state.registers[base] = value;
        const int steps_without_progress = walker->steps_without_progress;
        if (plan_step(walker, rule, &step) && !step.caller.site->never_returned_to &&
            walker->code->calls(walker->code, step.caller.site, site) == wanted &&
            leads_to_root(walker, &step))
            return true;
        walker->steps_without_progress = steps_without_progress;
    }
    return false;
}

/*
 * A blocked thread shows no frame pointer. A fixed frame's follows from the function's prologue,
 * and the walk goes on. One that has grown is searched for, which ends the walk either way.
 */
static bool recover_base(struct walker *walker, const struct code_site *site,
                         const struct unwind_rule *rule, uint8_t base, enum walk_stop *stop)
{
    const struct frame_size size = walker->code->frame_size(walker->code, site);
    const uint64_t sp = walker->state.registers[walker->state.arch->sp];
    const bool is_plain = rule->cfa.base == base && !rule->cfa.load;
    const uint64_t lowest =
        is_plain ? MAX(sp + size.at_least - (uint64_t)rule->cfa.offset, sp) : sp;
    walker->state.registers[base] = lowest;
    if (is_plain && size.is_exact)
        return true;
    const bool found = search_for_base(walker, site, rule, base, lowest, CERTAIN) ||
                       search_for_base(walker, site, rule, base, lowest, POSSIBLE);
    walker->walk->guessed |= found;
    *stop = found ? STOP_ROOT : STOP_BAD_FRAME;
    return false;
}

/* The last resort: the nearest return address of a call to here that leads on to the root. */
static bool scan_for_caller(const struct walker *walker, const struct code_site *site,
                            enum likelihood wanted)
{
    const struct arch *arch = walker->state.arch;
    struct walker trial = *walker;
    trial.lacks_registers = true;
    for (size_t reg = 0; reg < arch->register_count; reg++)
        trial.state.registers[reg] = 0;
    const uint64_t sp = walker->state.registers[arch->sp];
    const uint64_t reach =
        MAX_SCAN_BYTES + (site->rule ? (uint64_t)MAX(site->rule->cfa.offset, 0) : 0);
    for (uint64_t slot = sp, word;
         *walker->attempts_left > 0 && slot - sp < reach && stack_read(&walker->state, slot, &word);
         slot += 8) {
        struct step step;
        trial.state.registers[arch->sp] = slot;
        if (!word || !plan_step(&trial, walker->cpu->bare_rule, &step))
            continue;
        if (!step.caller.site->has_code) /* it may be the caller, but that cannot be checked */
            return false;
        if (walker->code->calls(walker->code, step.caller.site, site) == wanted &&
            leads_to_root(&trial, &step))
            return true;
    }
    return false;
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
    if ((walker->runs_script || site->is_trampoline) && !site->has_code &&
        plan_step_from_script(walker, site, step))
        return true;
    if (plan_checked_step(walker, site, rule, step))
        return true;
    *stop = rule->guessed ? STOP_NO_RULE : step->failure;
    const uint8_t base = missing_base(walker, rule);
    if (base != MAX_REGISTERS && (site->rule || !site->has_code))
        return recover_base(walker, site, rule, base, stop) && plan_step(walker, rule, step);
    if (!rule->guessed)
        return false;
    if (rule != by_fp && plan_step(walker, by_fp, step) &&
        walker->code->calls(walker->code, step->caller.site, site) != IMPOSSIBLE)
        return true;
    if (site->has_code &&
        (scan_for_caller(walker, site, CERTAIN) || scan_for_caller(walker, site, POSSIBLE)))
        *stop = STOP_ROOT;
    return false;
}

static enum walk_stop walk_to_end(struct walker *walker, const struct address_chain *chain)
{
    /*
     * A leaf often keeps no frame pointer, so the kernel's chain would skip its caller. Rules are
     * used until a frame that does keep one, and the chain from there on.
     */
    const struct arch *arch = walker->state.arch;
    for (bool fp_as_sampled = true;;) {
        const struct code_site *site = VEC_LAST(&walker->walk->frames).site;
        if (site->rule && site->rule->outermost)
            return STOP_ROOT;
        if (chain->count && fp_as_sampled && site->keeps_frame_pointer)
            return follow_chain(walker, chain);

        /* With no stack to find it in, the leaf's own caller may be missing from the chain. */
        if (chain->count && !walker->state.region_count) {
            walker->walk->guessed = true;
            return follow_chain(walker, chain);
        }
        struct step step;
        enum walk_stop stop;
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
    while (site && site->plain.cfa_offset) {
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
        VEC_PUSH(&walk->frames, {address, ADDRESS_RETURN, sp, site});
    }
    if (site && site->rule && site->rule->outermost)
        return true;
    walk->frames.count = 1;
    return false;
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
        .runs_script = sample->script_count > 0,
        .attempts_left = &attempts_left,
        .state = {.arch = arch, .regions = sample->regions, .region_count = sample->region_count},
    };
    memcpy(walker.state.registers, sample->registers, sizeof walker.state.registers);
    walk->frames.count = 0;
    walk->guessed = false;
    walk->stop = STOP_NO_RULE;
    const uint64_t pc = sample->registers[arch->pc];
    const struct code_site *site = code->find(code, pc, ADDRESS_EXACT);
    if (!site)
        return;
    VEC_PUSH(&walk->frames, {.address = pc, .sp = sample->registers[arch->sp], .site = site});
    if (!sample->user_chain.count && walk_plainly(&walker)) {
        walk->stop = STOP_ROOT;
        return;
    }
    struct step step;
    if (!site->rule && sample->flags & (SAMPLE_RETURN_AT_SP | SAMPLE_RETURN_ABOVE_SP) &&
        plan_step(&walker,
                  sample->flags & SAMPLE_RETURN_AT_SP ? walker.cpu->bare_rule
                                                      : walker.cpu->half_built_rule,
                  &step))
        take_step(&walker, &step);
    walk->stop = walk_to_end(&walker, &sample->user_chain);
}

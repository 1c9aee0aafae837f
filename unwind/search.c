/* Searches of the stack, for when no rule gives the caller. What they find is a guess. */
#include "unwind/walker.h"

#define MAX_SEARCH_BYTES MIB
#define MAX_SCAN_BYTES (16 * KIB)
#define MAX_JIT_FRAME (2 * KIB) /* nearly any call may lead to a JIT's code, so it has less */

uint8_t missing_base(const struct walker *walker, const struct unwind_rule *rule)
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
bool calls_are_possible(const struct walker *walker, size_t first_caller)
{
    const struct walk_frame *frames = walker->walk->frames.items;
    for (size_t i = first_caller; i < walker->walk->frames.count; i++)
        if (frames[i].site->follows_call &&
            walker->code->calls(walker->code, frames[i].site, frames[i - 1].site) == IMPOSSIBLE)
            return false;
    return true;
}

/*
 * Any pointer to a function reads like a fiber's planted root. So a lead that ends in one is set
 * aside, and is taken only if none that begins within its frames gets to a root of another kind.
 */
static bool is_beyond(const walk_frame_vec *weak, uint64_t address)
{
    return weak->count && address >= VEC_LAST(weak).sp;
}

static bool take_weak_lead(const struct walker *walker, const walk_frame_vec *weak)
{
    VEC_FOR (frame, weak)
        VEC_PUSH(&walker->walk->frames, *frame);
    return weak->count > 0;
}

/* Takes the step only if the walk then gets to a root that was not planted. */
static bool leads_to_root(const struct walker *walker, const struct step *step,
                          walk_frame_vec *weak)
{
    if (is_beyond(weak, step->caller.sp))
        return false;
    struct walker trial = *walker;
    struct walk *walk = walker->walk;
    const size_t frame_count = walk->frames.count;
    --*walker->attempts_left;
    take_step(&trial, step);
    const bool is_whole = walk_to_end(&trial, &(struct address_chain){0}) == STOP_ROOT &&
                          calls_are_possible(walker, frame_count);
    if (is_whole && !VEC_LAST(&walk->frames).site->never_returned_to)
        return true;
    if (is_whole && !weak->count)
        for (size_t i = frame_count; i < walk->frames.count; i++)
            VEC_PUSH(weak, walk->frames.items[i]);
    walk->frames.count = frame_count;
    return false;
}

/* Tries values for the register from `lowest` up, until a caller is as likely as `wanted`. */
static bool search_for_base(struct walker *walker, const struct code_site *site,
                            const struct unwind_rule *rule, uint8_t base, uint64_t lowest,
                            enum likelihood wanted)
{
    AUTO_VEC walk_frame_vec weak = {0};
    for (uint64_t value = lowest;
         value - lowest < MAX_SEARCH_BYTES && stack_region_at(&walker->state, value) &&
         *walker->attempts_left > 0 && !is_beyond(&weak, value);
         value += 8) {
        struct step step;
        walker->state.registers[base] = value;
        const int steps_without_progress = walker->steps_without_progress;
        if (plan_step(walker, rule, &step) && !step.caller.site->never_returned_to &&
            walker->code->calls(walker->code, step.caller.site, site) == wanted &&
            leads_to_root(walker, &step, &weak))
            return true;
        walker->steps_without_progress = steps_without_progress;
    }
    return take_weak_lead(walker, &weak);
}

bool recover_base(struct walker *walker, const struct code_site *site,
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

static bool is_sp_possible(const struct walker *walker, const struct code_site *site, uint64_t sp)
{
    struct walker trial = *walker;
    struct step step;
    trial.state.registers[trial.state.arch->sp] = sp;
    return plan_step(&trial, site->rule, &step) &&
           (!step.caller.site->follows_call ||
            walker->code->calls(walker->code, step.caller.site, site) != IMPOSSIBLE);
}

bool recover_sp(struct walker *walker, const struct code_site *site, enum walk_stop *stop)
{
    const struct arch *arch = walker->state.arch;
    const struct unwind_rule *rule = site->rule;
    const uint64_t floor = walker->state.registers[arch->sp],
                   fp = walker->state.registers[arch->fp];
    const int32_t record = rule_record_offset(rule, arch);
    const uint64_t sp = fp - (uint64_t)((int64_t)rule->cfa.offset + record);
    walker->sp_is_floor = false;
    if (record && fp >= floor && sp >= floor && stack_region_at(&walker->state, fp) &&
        walker->code->frame_size(walker->code, site).at_least && is_sp_possible(walker, site, sp)) {
        VEC_LAST(&walker->walk->frames).sp = walker->state.registers[arch->sp] = sp;
        return true;
    }
    const bool found = search_for_base(walker, site, rule, arch->sp, floor, CERTAIN) ||
                       search_for_base(walker, site, rule, arch->sp, floor, POSSIBLE);
    walker->walk->guessed |= found;
    *stop = found ? STOP_ROOT : STOP_BAD_FRAME;
    return false;
}

static bool begins_bridge(const struct walker *walker, uint64_t sp)
{
    for (size_t i = 0; i < walker->bridges.count; i++)
        if (walker->bridges.items[i].start == sp)
            return true;
    return false;
}

static bool scan(const struct walker *walker, const struct code_site *site, enum likelihood wanted)
{
    const struct arch *arch = walker->state.arch;
    struct walker trial = *walker;
    trial.lacks_registers = true;
    for (size_t reg = 0; reg < arch->register_count; reg++)
        trial.state.registers[reg] = 0;
    const uint64_t sp = walker->state.registers[arch->sp];
    const uint64_t reach =
        !site->has_code
            ? MAX_JIT_FRAME
            : MAX_SCAN_BYTES + (site->rule ? (uint64_t)MAX(site->rule->cfa.offset, 0) : 0);
    AUTO_VEC walk_frame_vec weak = {0};
    for (uint64_t slot = sp, word;
         *walker->attempts_left > 0 && slot - sp < reach && !is_beyond(&weak, slot) &&
         stack_read(&walker->state, slot, &word);
         slot += 8) {
        struct step step;
        trial.state.registers[arch->sp] = slot;
        if (!word || !plan_step(&trial, walker->cpu->bare_rule, &step))
            continue;
        if (site->is_unlisted && step.caller.site->is_unlisted)
            continue;
        /* It may be the caller, but that cannot be checked. */
        if (!step.caller.site->has_code && !begins_bridge(walker, step.caller.sp))
            break;
        if (walker->code->calls(walker->code, step.caller.site, site) == wanted &&
            leads_to_root(&trial, &step, &weak))
            return true;
    }
    return take_weak_lead(walker, &weak);
}

bool scan_for_caller(const struct walker *walker, const struct code_site *site)
{
    return scan(walker, site, CERTAIN) || scan(walker, site, POSSIBLE);
}

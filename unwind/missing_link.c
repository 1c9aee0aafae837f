/*
 * /proc shows no link register, so a thread that is blocked in a leaf has lost its first return
 * address. But that must follow one of the calls that lead to the leaf. Each is tried: its unwind
 * data says where the next return address lies, the call there must lead to its function, and the
 * walk must go on to the root. A caller is named only if no other function fits as well, and counts
 * as known only if nothing else fits at all.
 */
#include "unwind/walker.h"

#define MAX_FITS 256
#define ATTEMPTS_OF_A_TRIAL 4
#define MAX_FRAME_BYTES (16 * KIB)

struct fit {
    struct call_site call;
    enum likelihood likelihood; /* that the frame above has called its function */
    struct walk_frame above;
};
typedef VEC(struct fit) fit_vec;

/* Leaves the walk's frames in place if it gets to the root. */
static bool walk_on(struct walker trial, const struct step *step)
{
    int attempts_left = ATTEMPTS_OF_A_TRIAL;
    trial.attempts_left = &attempts_left;
    trial.walk->frames.count = 1;
    trial.walk->guessed = false;
    take_step(&trial, step);
    if (walk_to_end(&trial, &(struct address_chain){0}) == STOP_ROOT &&
        calls_are_possible(&trial, 2))
        return true;
    trial.walk->frames.count = 1;
    return false;
}

/* Most calls fail this, which spares them a whole walk. */
static bool may_be_called(struct walker trial, const struct step *step)
{
    const struct code_site *site = step->caller.site;
    const uint8_t sp = trial.state.arch->sp;
    struct step next;
    trial.state.registers[sp] = step->caller.sp;
    trial.state.registers[trial.state.arch->return_column] = 0;
    if (!site->rule || site->rule->cfa.base != sp)
        return true;
    return plan_step(&trial, site->rule, &next) &&
           (!next.caller.site->follows_call ||
            trial.code->calls(trial.code, next.caller.site, site) != IMPOSSIBLE);
}

static bool walk_from(struct walker trial, const struct code_site *leaf, uint64_t link)
{
    struct step step;
    trial.state.registers[trial.state.arch->return_column] = link;
    return plan_step(&trial, leaf->rule, &step) && may_be_called(trial, &step) &&
           walk_on(trial, &step) && trial.walk->frames.count > 2;
}

static void find_fits(const struct walker *walker, const struct code_site *leaf, fit_vec *fits)
{
    AUTO_VEC call_site_vec calls = {0};
    walker->code->list_calls_to(walker->code, leaf, &calls);
    VEC_FOR (call, &calls) {
        if (fits->count == MAX_FITS || !walk_from(*walker, leaf, call->returns_to))
            continue;
        const struct walk_frame *frames = walker->walk->frames.items;
        const bool is_certain =
            walker->code->calls(walker->code, frames[2].site, frames[1].site) == CERTAIN;
        VEC_PUSH(fits, {*call, is_certain ? CERTAIN : POSSIBLE, frames[2]});
    }
}

static void adopt_best(const struct walker *walker, const struct code_site *leaf,
                       const fit_vec *fits)
{
    const struct fit *best = fits->items;
    VEC_FOR (fit, fits)
        if (fit->likelihood > best->likelihood ||
            (fit->likelihood == best->likelihood && fit->above.sp < best->above.sp))
            best = fit;
    struct walk *walk = walker->walk;
    walk_from(*walker, leaf, best->call.returns_to);
    walk->guessed |= best->likelihood != CERTAIN;
    VEC_FOR (fit, fits) {
        const bool is_as_likely = fit->likelihood == best->likelihood;
        if (fit == best || (!is_as_likely && fit->above.address == best->above.address))
            continue;
        walk->guessed = true;
        walk->skips_caller |= is_as_likely && fit->call.function != best->call.function;
    }
    if (walk->skips_caller)
        VEC_SPLICE(&walk->frames, 1, 1, 0);
}

/* The leaf was called through a pointer. Whoever did that has saved a return address nearby. */
static bool skip_caller(const struct walker *walker)
{
    const uint8_t sp = walker->state.arch->sp;
    const uint64_t start = walker->state.registers[sp];
    struct walker trial = *walker;
    for (uint64_t slot = start, word;
         *walker->attempts_left > 0 && slot - start < MAX_FRAME_BYTES &&
         stack_read(&walker->state, slot, &word);
         slot += 8) {
        struct step step;
        trial.state.registers[sp] = slot;
        if (!word || !plan_step(&trial, walker->cpu->bare_rule, &step))
            continue;
        --*walker->attempts_left;
        if (walk_on(trial, &step))
            return walker->walk->skips_caller = true;
    }
    return false;
}

enum walk_stop recover_link(const struct walker *walker, const struct code_site *leaf)
{
    AUTO_VEC fit_vec fits = {0};
    find_fits(walker, leaf, &fits);
    walker->walk->frames.count = 1;
    if (fits.count)
        adopt_best(walker, leaf, &fits);
    else if (!skip_caller(walker))
        return STOP_NO_RULE;
    return STOP_ROOT;
}

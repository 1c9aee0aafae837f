/* What the parts of a walk share. Private to this folder. */
#pragma once

#include "unwind/cpu.h"
#include "unwind/frame_state.h"
#include "unwind/walk_result.h"

struct walker {
    const struct unwind_cpu *cpu;
    struct code_map *code;
    struct walk *walk;
    struct frame_state state;
    int steps_without_progress;
    bool lacks_registers; /* the sample has only pc and sp */
    bool sp_is_floor;     /* the last step found only the least that it can be */
    bool runs_script;
    bool is_off_task;
    struct resume_point task; /* where the next switch off a task leads, if that is known */
    struct bridge_list bridges;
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

static inline bool fail(struct step *step, enum walk_stop failure)
{
    step->failure = failure;
    return false;
}

static inline bool is_on_another_stack(const struct frame_state *state, uint64_t address)
{
    const struct stack_region *region = stack_region_at(state, address);
    return region && region != stack_region_at(state, state->registers[state->arch->sp]);
}

bool plan_step(struct walker *walker, const struct unwind_rule *rule, struct step *step);
bool plan_step_with_cfa(struct walker *walker, const struct unwind_rule *rule, uint64_t cfa,
                        struct step *step);
void take_step(struct walker *walker, const struct step *step);

/* For a site that switches stacks. If it is false, the site's own rule may still hold. */
bool plan_step_across(struct walker *walker, const struct code_site *site, struct step *step);

/* The bridge that the last frame is the innermost of, or NULL. */
const struct bridge *bridge_ahead(const struct walker *walker);

/* False if the native frame beyond it is not to be found. */
bool cross_bridge(struct walker *walker, const struct bridge *bridge, enum walk_stop *stop);

enum walk_stop walk_to_end(struct walker *walker, const struct address_chain *chain);

/* Whether each frame from `first_caller` on has made a call that can lead to the one before it. */
bool calls_are_possible(const struct walker *walker, size_t first_caller);

/* For a blocked leaf whose return address is in a register. It ends the walk either way. */
enum walk_stop recover_link(const struct walker *walker, const struct code_site *leaf);

/* The register that the rule builds on, if the sample lacked it and no callee has saved it. */
uint8_t missing_base(const struct walker *walker, const struct unwind_rule *rule);

/*
 * A blocked thread shows no frame pointer. A fixed frame's follows from the function's prologue,
 * and the walk goes on. One that has grown is searched for, which ends the walk either way.
 */
bool recover_base(struct walker *walker, const struct code_site *site,
                  const struct unwind_rule *rule, uint8_t base, enum walk_stop *stop);

/*
 * After a step that left only a floor for the stack pointer. It follows from the frame pointer if
 * the function has set that, and the walk goes on. Or it is searched for, which ends the walk.
 */
bool recover_sp(struct walker *walker, const struct code_site *site, enum walk_stop *stop);

/* The last resort: the nearest return address of a call to here that leads on to the root. */
bool scan_for_caller(const struct walker *walker, const struct code_site *site);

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
    bool runs_script;
    bool is_off_task;
    struct resume_point task; /* where the next switch off a task leads, if that is known */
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

bool plan_step(struct walker *walker, const struct unwind_rule *rule, struct step *step);
bool plan_step_with_cfa(struct walker *walker, const struct unwind_rule *rule, uint64_t cfa,
                        struct step *step);
void take_step(struct walker *walker, const struct step *step);

/* For a site that switches stacks. If it is false, the site's own rule may still hold. */
bool plan_step_across(struct walker *walker, const struct code_site *site, struct step *step);

enum walk_stop walk_to_end(struct walker *walker, const struct address_chain *chain);

/* The register that the rule builds on, if the sample lacked it and no callee has saved it. */
uint8_t missing_base(const struct walker *walker, const struct unwind_rule *rule);

/*
 * A blocked thread shows no frame pointer. A fixed frame's follows from the function's prologue,
 * and the walk goes on. One that has grown is searched for, which ends the walk either way.
 */
bool recover_base(struct walker *walker, const struct code_site *site,
                  const struct unwind_rule *rule, uint8_t base, enum walk_stop *stop);

/* The last resort: the nearest return address of a call to here that leads on to the root. */
bool scan_for_caller(const struct walker *walker, const struct code_site *site);

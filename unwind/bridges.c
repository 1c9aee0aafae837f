/* Steps over the runs of generated code that the recorder has walked. */
#include "unwind/walker.h"

/* A runtime notes its stack pointer before it has pushed all that a call to native code needs. */
#define MAX_UNNOTED_BYTES 128
/* Below it may also lie a stub's saved registers, or an interpreter's room for values. */
#define MAX_SPARE_BYTES (4 * KIB)

const struct bridge *bridge_ahead(const struct walker *walker)
{
    const struct code_site *site = VEC_LAST(&walker->walk->frames).site;
    if (!walker->bridges.count || (site->rule && !site->rule->guessed))
        return NULL;
    const uint64_t sp = walker->state.registers[walker->state.arch->sp];
    const struct bridge *bridges = walker->bridges.items;
    const size_t passed = count_keys_up_to(bridges, walker->bridges.count, sizeof *bridges,
                                           offsetof(struct bridge, record), sp - 1);
    const uint64_t slack =
        site->is_anonymous && VEC_LAST(&walker->walk->frames).kind == ADDRESS_RETURN
            ? MAX_SPARE_BYTES
            : MAX_UNNOTED_BYTES;
    return passed < walker->bridges.count && sp + slack >= bridges[passed].start ? &bridges[passed]
                                                                                 : NULL;
}

bool cross_bridge(struct walker *walker, const struct bridge *bridge, enum walk_stop *stop)
{
    const struct arch *arch = walker->state.arch;
    const uint64_t sp = walker->state.registers[arch->sp];
    VEC_LAST(&walker->walk->frames).bridge = bridge;
    walker->walk->guessed |=
        bridge->kind == BRIDGE_GUESSED || (bridge->kind == BRIDGE_SEARCHED && sp != bridge->start);
    /* What the native caller had in its other registers is lost. */
    memset(walker->state.registers, 0, sizeof walker->state.registers);
    walker->lacks_registers = true;
    walker->state.registers[arch->sp] = sp;
    walker->state.registers[arch->fp] = bridge->record;
    struct step step;
    if (!plan_step(walker, walker->cpu->frame_pointer_rule, &step)) {
        *stop = step.failure;
        return false;
    }
    step.guessed = false;
    take_step(walker, &step);
    return true;
}

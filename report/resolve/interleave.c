#include "report/resolve/interleave.h"

/* A C method's function is looked for this many frames below its caller. */
#define MAX_DISPATCH_DEPTH 64

struct placer {
    struct sites *sites;
    const struct walk *walk;
    size_t depth; /* of the last frame placed */
};

/* Depth 0 is the outermost. */
static const struct walk_frame *native_at(const struct placer *placer, size_t depth)
{
    return &placer->walk->frames.items[placer->walk->frames.count - 1 - depth];
}

/* The depth just below the frame that holds the address, or the current depth if none does. */
static size_t below_holder(const struct placer *placer, uint64_t address)
{
    if (!placer->walk->frames.count || address < placer->walk->frames.items[0].sp)
        return placer->depth;
    size_t depth = placer->depth ? placer->depth - 1 : 0;
    while (native_at(placer, depth)->sp > address)
        depth++;
    /* The outermost frame that was found has no known end. */
    return depth ? MAX(depth + 1, placer->depth) : placer->depth;
}

/* A function by its place in its module. */
struct code_key {
    const struct module *module;
    uint64_t file_offset;
};

static struct code_key key_of(const struct placer *placer, uint64_t address)
{
    const struct mapping *mapping = maps_find(&placer->sites->space->maps, address);
    return mapping ? (struct code_key){mapping->module, mapping_file_offset(mapping, address)}
                   : (struct code_key){0};
}

/* With `loop`, a cold part that the compiler split off from a function of that size counts too. */
static bool runs(const struct placer *placer, size_t depth, struct code_key key, bool is_loop)
{
    struct site *site = site_of(native_at(placer, depth)->site);
    if (site->module_sites->module != key.module)
        return false;
    const struct site_function function = site_function(site);
    const uint64_t size =
        depth ? native_at(placer, depth - 1)->sp - native_at(placer, depth)->sp : 0;
    if (is_loop && function.file_offset == key.file_offset)
        site->module_sites->loop_frame_size = MAX(site->module_sites->loop_frame_size, size);
    return function.file_offset == key.file_offset || (is_loop && function.is_cold_part && size &&
                                                       size == site->module_sites->loop_frame_size);
}

static size_t find_function(const struct placer *placer, uint64_t address, size_t limit,
                            bool is_loop)
{
    const struct code_key key = key_of(placer, address);
    size_t depth = placer->depth;
    while (depth < limit && !runs(placer, depth, key, is_loop))
        depth++;
    return depth;
}

/*
 * Where either stack lacks its root, loops and script frames pair up from the leaf. Passes the
 * loops that are left over, and returns how many outer script frames are.
 */
static size_t pair_from_leaf(struct placer *placer, const struct script_stack *script)
{
    const struct code_key key = key_of(placer, script->frames[0].anchor);
    size_t unpaired = script->count;
    for (size_t depth = placer->walk->frames.count; unpaired && depth-- > 0;) {
        if (!runs(placer, depth, key, true))
            continue;
        while (script->frames[--unpaired].anchor_kind != ANCHOR_RUN_BY)
            continue;
        placer->depth = unpaired ? placer->depth : depth;
    }
    return unpaired;
}

/* A C method's function lies above the loop that runs the next script frame. */
static size_t limit_for_method(const struct placer *placer, const struct script_frame *frame,
                               const struct script_frame *end)
{
    size_t limit = placer->walk->frames.count;
    for (end = frame + MIN(end - frame, MAX_DISPATCH_DEPTH); frame < end; frame++) {
        if (frame->anchor_kind == ANCHOR_STACK) {
            limit = below_holder(placer, frame->anchor);
            break;
        }
    }
    return MIN(limit, placer->depth + MAX_DISPATCH_DEPTH);
}

/* A late reading may find a loop that began after the sample, just beyond the end of its stack. */
static bool is_newer_than(const struct sample_event *sample, const struct script_frame *frame,
                          uint64_t sp)
{
    return sample->flags & SAMPLE_SCRIPT_LATE && frame->anchor_kind == ANCHOR_STACK &&
           sp - frame->anchor - 1 < MIB;
}

/* Whether the recorder's word is all there is for a frame beyond the end of the walk. */
static bool is_in_sure_bridge(const struct sample_event *sample, uint64_t address)
{
    const struct bridge *bridges = sample->bridges.items;
    const size_t begun = count_keys_up_to(bridges, sample->bridges.count, sizeof *bridges,
                                          offsetof(struct bridge, start), address);
    return begun && bridges[begun - 1].kind != BRIDGE_SEARCHED;
}

/*
 * They go just above the frame that stands for their bridge. What the walk has passed as native
 * frames was only left over from earlier calls.
 */
static void place_generated(struct placer placer, bool walk_is_whole,
                            const struct sample_event *sample, const struct script_stack *script,
                            placed_frame_vec *placed)
{
    const size_t count = placer.walk->frames.count;
    for (const struct script_frame *frame = script->frames; frame < script->frames + script->count;
         frame++) {
        while (placer.depth < count && native_at(&placer, placer.depth)->sp > frame->anchor)
            placer.depth++;
        if (placer.depth == count)
            break;
        if (native_at(&placer, placer.depth)->bridge ||
            (!placer.depth && !walk_is_whole && is_in_sure_bridge(sample, frame->anchor)))
            VEC_PUSH(placed, {placer.depth, frame});
    }
}

static void place_stack(struct placer placer, bool walk_is_whole, const struct sample_event *sample,
                        const struct script_stack *script, placed_frame_vec *placed)
{
    const struct walk *walk = placer.walk;
    const struct script_frame *frames = script->frames, *end = frames + script->count;
    const bool pairs_from_leaf = frames->anchor_kind == ANCHOR_RUN_BY &&
                                 (!walk_is_whole || sample->flags & SAMPLE_SCRIPT_CUT);
    const size_t unpaired = pairs_from_leaf ? pair_from_leaf(&placer, script) : 0;
    for (const struct script_frame *frame = frames; frame < end; frame++) {
        if (frame > frames &&
            is_newer_than(sample, frame, sample->registers[placer.sites->arch->sp]))
            break;
        if (frame->anchor_kind == ANCHOR_STACK) {
            placer.depth = below_holder(&placer, frame->anchor);
        } else if (frame->anchor_kind == ANCHOR_RUN_BY && frame >= frames + unpaired) {
            const size_t depth = find_function(&placer, frame->anchor, walk->frames.count, true);
            placer.depth = MIN(depth + 1, walk->frames.count);
        } else if (frame->anchor_kind == ANCHOR_CALLS) {
            const size_t limit = limit_for_method(&placer, frame, end);
            const size_t depth = find_function(&placer, frame->anchor, limit, false);
            placer.depth = depth < limit ? depth : placer.depth;
        }
        VEC_PUSH(placed, {placer.depth, frame});
    }
}

/*
 * Where a walk ends at the start of a task, frames above it are another's. In the middle of a
 * switch they may all be, since the native stack and the interpreter's change at different times.
 */
static void keep_to_task(const struct walk *walk, placed_frame_vec *placed)
{
    const struct site *root = site_of(VEC_LAST(&walk->frames).site);
    const struct module_rules *rules = &root->module_sites->rules;
    uint64_t elf_address;
    if (!rules->task_starter ||
        !elf_file_address_of(rules->code.binary, root->file_offset, &elf_address))
        return;
    size_t foreign = 0;
    if (rules->task_starter->task_switches_at(rules->code.module, elf_address))
        foreign = placed->count;
    for (size_t i = foreign; i < placed->count && !placed->items[i].depth; i++)
        if (placed->items[i].frame->anchor_kind == ANCHOR_STACK &&
            placed->items[i].frame->anchor >= VEC_LAST(&walk->frames).sp)
            foreign = i + 1;
    VEC_SPLICE(placed, 0, foreign, 0);
}

void place_script_frames(struct sites *sites, const struct walk *walk, bool walk_is_whole,
                         const struct sample_event *sample, placed_frame_vec *placed)
{
    placed->count = 0;
    for (size_t i = 0; i < sample->script_count; i++)
        (script_stack_is_generated(&sample->scripts[i]) ? place_generated : place_stack)(
            (struct placer){.sites = sites, .walk = walk}, walk_is_whole, sample,
            &sample->scripts[i], placed);
    /* Each runtime's frames are in order, and the native frames between them tell the rest. */
    if (sample->script_count > 1)
        VEC_SORT_BY(placed, depth);
    if (placed->count && walk->frames.count && walk->stop == STOP_ROOT)
        keep_to_task(walk, placed);
}

#include "record/runtime/python/python.h"

#include "format/base/text.h"
#include "record/runtime/python/asyncio.h"
#include "record/runtime/python/greenlets.h"
#include "record/runtime/python/python_lock.h"
#include "record/runtime/python/python_mentions.h"
#include "record/runtime/python/python_objects.h"
#include "record/runtime/python/python_threads.h"
#include "record/runtime/python/python_variables.h"

/* CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR. */
#define CODE_CAN_YIELD 0x2a0

static struct script_process *create(const struct runtime_image *binary)
{
    const bool known = binary->major == 3 && python_version_is_known(binary->minor) &&
                       binary->state && !binary->is_preview;
    return known ? &NEW(struct python_process)->base : NULL;
}

/* The frames from `*first` on were run by the loop whose C frame holds the address. */
static void anchor_frames(struct script_walk *walk, size_t *first, uint64_t address)
{
    for (const bool is_sound = script_walk_is_on_stack(walk, address); *first < walk->frames.count;
         ++*first) {
        walk->frames.items[*first].anchor_kind = is_sound ? ANCHOR_STACK : ANCHOR_NONE;
        walk->frames.items[*first].anchor = is_sound ? address : 0;
    }
}

/* Before 3.11, each frame has a call of the loop to itself. 3.9 leaves no trace of where. */
static void anchor_each_frame(struct python_walk *python, size_t first, uint64_t cframe)
{
    struct script_walk *walk = python->walk;
    const size_t count = walk->frames.count - first;
    walk->anchors.count = 0;
    for (; script_walk_is_on_stack(walk, cframe) && walk->anchors.count < count;
         cframe = python_word(&python->memory, cframe, PY_CFRAME_PREVIOUS))
        VEC_PUSH(&walk->anchors, cframe);
    /* The innermost loop may have given up its C frame already. */
    const size_t unpaired = count == walk->anchors.count + 1;
    for (size_t i = 0; i < count; i++) {
        struct script_frame *frame = &walk->frames.items[first + i];
        if (i - unpaired < walk->anchors.count) {
            frame->anchor_kind = ANCHOR_STACK;
            frame->anchor = walk->anchors.items[i - unpaired];
        } else if (python->memory.layout->minor == 9 && walk->process->binary.eval_loop) {
            frame->anchor_kind = ANCHOR_RUN_BY;
            frame->anchor = walk->process->bias + walk->process->binary.eval_loop;
        }
    }
}

/* While throw() passes through a generator, 3.9 does not link it to its caller. */
static bool has_lost_callers(const struct python_walk *python)
{
    const struct python_memory *memory = &python->memory;
    if (memory->layout->minor != 9 || !python->outermost_frame)
        return false;
    const uint64_t code = python_word(memory, python->outermost_frame, PY_FRAME_CODE);
    const uint64_t flags_address = code + memory->layout->at[PY_CODE_FIRST_LINE] - sizeof(uint32_t);
    return remote_u32(memory->remote, flags_address) & CODE_CAN_YIELD;
}

static void walk_frames(struct python_walk *python, uint64_t state)
{
    struct script_walk *walk = python->walk;
    const struct python_memory *memory = &python->memory;
    const struct python_layout *layout = memory->layout;
    uint64_t cframe =
        layout->at[PY_THREAD_CFRAME] ? python_word(memory, state, PY_THREAD_CFRAME) : 0;
    uint64_t inner_cframe = cframe;
    uint64_t frame = python_current_frame(memory, state);
    const size_t first = walk->frames.count;
    size_t first_unanchored = first;
    uint64_t landmark = 0;
    for (size_t steps = 0; frame; frame = python_word(memory, frame, PY_FRAME_PREVIOUS), steps++) {
        /* Links that change while they are read, as when greenlets switch, may form a circle. */
        if (frame == landmark) {
            walk->frames.count = first;
            break;
        }
        landmark = is_power_of_two(steps) ? frame : landmark;
        const uint64_t entry =
            layout->minor >= 11 ? remote_fixed(&walk->remote, frame + layout->at[PY_FRAME_ENTRY], 1)
                                : 0;
        if (walk->frames.count == MAX_SCRIPT_FRAMES || steps > (size_t)2 * MAX_SCRIPT_FRAMES)
            break;
        if (layout->minor >= 12 && entry >= OWNED_BY_ENTRY) {
            anchor_frames(walk, &first_unanchored, frame);
            continue;
        }
        /* The innermost frame may be half made or half taken down, but is then still linked. */
        if (!python_add_frame(python, frame) &&
            (steps || !python_word(memory, frame, PY_FRAME_PREVIOUS)))
            break;
        if (layout->minor != 11 || !entry)
            continue;
        /* A generator that throw() passes through looks like an entry, but has no loop. */
        const uint64_t outer = python_word(memory, cframe, PY_CFRAME_PREVIOUS);
        if (!outer || python_word(memory, outer, PY_CFRAME_FRAME) ==
                          python_word(memory, frame, PY_FRAME_PREVIOUS)) {
            inner_cframe = cframe;
            cframe = outer;
        }
        anchor_frames(walk, &first_unanchored, inner_cframe);
    }
    walk->is_cut = frame || has_lost_callers(python) || !remote_take_success(&walk->remote);
    if (layout->minor == 11)
        anchor_frames(walk, &first_unanchored, cframe);
    else if (layout->minor < 11)
        anchor_each_frame(python, first, cframe);
}

static bool all_are_anchored(const struct script_walk *walk)
{
    VEC_FOR (frame, &walk->frames)
        if (frame->anchor_kind != ANCHOR_STACK)
            return false;
    return true;
}

/* Moves the `count` frames from `first` on to a lower index, if there are that many. */
static void move_frames(struct script_walk *walk, size_t to, size_t first, size_t count)
{
    if (!count || count > walk->frames.count - first)
        return;
    VEC_SPLICE(&walk->frames, to, 0, count);
    memcpy(&walk->frames.items[to], &walk->frames.items[count + first],
           count * sizeof *walk->frames.items);
    VEC_SPLICE(&walk->frames, count + first, count, 0);
}

/* A subinterpreter may call back into its host, whose frames then lie on both sides of its own. */
static void walk_states(struct python_walk *python, const struct python_states *states)
{
    struct script_walk *walk = python->walk;
    uint64_t outermost_frame = 0, highest_anchor = 0;
    for (size_t i = 0; i < states->count && !walk->is_cut; i++) {
        const uint64_t state = states->items[i].address;
        const size_t first = walk->frames.count;
        walk_frames(python, state);
        if (first && python->memory.layout->minor == 9)
            move_frames(walk, 0, first,
                        python_frames_below(walk, &python->memory, state, outermost_frame));
        const uint64_t anchor = walk->frames.count ? VEC_LAST(&walk->frames).anchor : 0;
        if (!anchor || anchor >= highest_anchor) {
            highest_anchor = anchor;
            outermost_frame = python->outermost_frame;
        }
    }
    python->outermost_frame = outermost_frame;
    walk->is_cut |= states->is_cut;
    if (states->count > 1 && all_are_anchored(walk))
        VEC_SORT_BY(&walk->frames, anchor);
}

/*
 * A thread of the threading module starts in a method of the object that has its name. So does a
 * greenlet that gevent passes off as one, which must not name the main thread that it runs on.
 */
static void read_thread_name(struct python_walk *python)
{
    struct script_walk *walk = python->walk;
    const struct script_function *outermost = VEC_LAST(&walk->frames).function;
    if (walk->event->tid == walk->event->pid) {
        buf_add_text(&walk->thread_name, "MainThread");
        return;
    }
    if (!text_ends_with(outermost->name, "_bootstrap") ||
        !text_ends_with(outermost->file, "threading.py"))
        return;
    const struct python_memory *memory = &python->memory;
    const uint64_t self =
        python_word(memory, python->outermost_frame, PY_FRAME_LOCALS) & ~REFERENCE_TAGS;
    if (!python_string(memory, python_attribute(memory, self, "_name"), &walk->thread_name))
        walk->thread_name.size = 0;
}

/* From the outermost inwards, so that the indexes of those to come stay as they are. */
static void add_variables(struct python_walk *python)
{
    struct script_walk *walk = python->walk;
    for (size_t i = walk->frame_addresses.count; i-- > 0;) {
        const size_t first = walk->frames.count;
        python_add_variables(python, walk->frame_addresses.items[i]);
        script_walk_reverse(walk, first);
        move_frames(walk, i, first, walk->frames.count - first);
    }
}

/* Both need each frame's address, which is known only while the frames are in their first order. */
static void add_extras(struct python_walk *python, uint64_t state)
{
    struct script_walk *walk = python->walk;
    const size_t own_count = walk->frames.count;
    const size_t task_depth = walk->extras.tasks ? asyncio_add_awaiters(python, state) : 0;
    walk->frame_addresses.count = own_count;
    script_walk_reverse(walk, own_count);
    const struct script_frame outermost = walk->frames.items[excess(task_depth, 1)];
    const size_t added = walk->frames.count - own_count;
    for (size_t i = own_count; i < own_count + added && outermost.anchor_kind == ANCHOR_STACK;
         i++) {
        walk->frames.items[i].anchor_kind = ANCHOR_STACK;
        walk->frames.items[i].anchor = outermost.anchor;
    }
    move_frames(walk, task_depth, own_count, added);
    VEC_SPLICE(&walk->frame_addresses, task_depth, 0, added);
    memset(&walk->frame_addresses.items[task_depth], 0, added * sizeof(uint64_t));
    if (walk->extras.variables)
        add_variables(python);
}

/* False if the library's data is not mapped yet. */
static bool begin_walk(struct script_walk *walk, struct python_walk *python)
{
    struct python_process *process = CONTAINER_OF(walk->process, struct python_process, base);
    *python = (struct python_walk){.walk = walk,
                                   .process = process,
                                   .memory = {&walk->remote, &process->layout},
                                   .runtime = process->base.bias + process->base.binary.state};
    walk->frame_addresses.count = 0;
    return process->layout.minor || python_layout_load(&process->layout, process->base.binary.minor,
                                                       &walk->remote, python->runtime);
}

static bool walk_thread(struct script_walk *walk)
{
    struct python_walk python;
    if (!begin_walk(walk, &python))
        return false;
    struct python_states states;
    python_find_states(walk, &python.memory, python.runtime, &states);
    if (!remote_take_success(&walk->remote) && !states.count)
        return false;
    walk_states(&python, &states);
    if (walk->wants_thread_name && walk->frames.count && !walk->is_cut)
        read_thread_name(&python);
    if ((walk->extras.tasks || walk->extras.variables) && states.count == 1 && walk->frames.count)
        add_extras(&python, states.items[0].address);
    return walk->frames.count || !walk->is_cut;
}

static bool list_tasks(struct script_walk *walk)
{
    struct python_walk python;
    if (!begin_walk(walk, &python) || !asyncio_list_tasks(&python))
        return false;
    greenlets_list(&python);
    return true;
}

const struct runtime_ops python_ops = {.find_lock_state = python_lock_state,
                                       .create = create,
                                       .walk = walk_thread,
                                       .list_tasks = list_tasks};

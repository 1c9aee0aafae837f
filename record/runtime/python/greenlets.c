/*
 * Nothing lists a program's greenlets but the garbage collector, among all its other objects. Each
 * look goes through the young ones and the newest of the old, and one now and then through all. A
 * place where a greenlet was found is remembered, since the next is likely to be put there too.
 */
#include "record/runtime/python/greenlets.h"

#include "format/base/clock.h"
#include "format/base/text.h"
#include "record/runtime/python/python_schedulers.h"
#include "record/runtime/python/python_threads.h"
#include "record/runtime/python/python_variables.h"

#define GENERATION_COUNT 3
#define GENERATION_SIZE 24
#define NODE_SIZE 16 /* it lies right before its object */

#define NEWEST_OLD_OBJECTS 512
#define MAX_YOUNG_OBJECTS 30000
#define MAX_OBJECTS 8000000
#define HEAP_SCAN_COST_FACTOR 100
#define MAX_LOOKS_VACANT 256

/* Its frame is among the first members, or from version 2 among those of what the third points to.
 */
#define OWN_MEMBERS 8
#define MAX_BASES 6
#define INNER_STATE_MEMBER 2
#define INNER_STATE_WORDS 18

static void scan(struct python_walk *python, struct python_ring ring)
{
    struct script_walk *walk = python->walk;
    struct idmap *places = &walk->process->task_places;
    AUTO_VEC u64_vec nodes = {0};
    python_list_nodes(&walk->remote, ring, &nodes);
    sort_addresses(&nodes);
    VEC_FOR (node, &nodes) {
        remote_make_room(&walk->remote);
        if (python_kind_of(python, *node + NODE_SIZE) != KIND_GREENLET)
            continue;
        walk->tasks->is_partial |= places->count >= MAX_TASKS;
        if (!walk->tasks->is_partial)
            idmap_put(places, *node + NODE_SIZE, 1);
    }
}

static void find_places(struct python_walk *python)
{
    const uint32_t *at = python->memory.layout->at;
    const uint64_t youngest = python_main_interpreter(&python->memory, python->runtime) +
                              at[PY_INTERPRETER_GC] + at[PY_GC_GENERATIONS];
    uint64_t *next_scan = &python->process->schedulers.next_heap_scan;
    const bool scans_all = python->walk->event->time >= *next_scan;
    const uint64_t cpu_before = clock_cpu();
    for (size_t age = 0; age < GENERATION_COUNT; age++)
        scan(python,
             (struct python_ring){.head = youngest + age * GENERATION_SIZE,
                                  .backwards = !scans_all && age == GENERATION_COUNT - 1,
                                  .limit = scans_all                    ? MAX_OBJECTS
                                           : age < GENERATION_COUNT - 1 ? MAX_YOUNG_OBJECTS
                                                                        : NEWEST_OLD_OBJECTS});
    if (scans_all)
        *next_scan = clock_after_rest(cpu_before, HEAP_SCAN_COST_FACTOR);
}

static struct telltale find_frame_object(struct python_walk *python, uint64_t first, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct telltale word = telltale_at(python->memory.remote, first + 8 * i);
        if (python_kind_of(python, word.value) == KIND_FRAME)
            return word;
    }
    return (struct telltale){0};
}

/* One that runs, has ended or has not begun has none. */
static struct telltale top_frame_object(struct python_walk *python, uint64_t greenlet)
{
    const struct python_memory *memory = &python->memory;
    uint64_t type = python_word(memory, greenlet, PY_OBJECT_TYPE);
    for (size_t depth = 0; depth < MAX_BASES; depth++) {
        const uint64_t base = python_word(memory, type, PY_TYPE_BASE);
        type = python_word(memory, base, PY_TYPE_BASE) ? base : type;
    }
    if (python_word(memory, type, PY_TYPE_BASIC_SIZE) >
        python_member_address(memory, 0, OWN_MEMBERS))
        return find_frame_object(python, python_member_address(memory, greenlet, 0), OWN_MEMBERS);
    return find_frame_object(python, python_member(memory, greenlet, INNER_STATE_MEMBER),
                             INNER_STATE_WORDS);
}

struct seen_greenlet {
    struct telltale top, position;
    size_t first_frame, frame_count;
    const struct script_function *innermost, *outermost;
    bool is_cut;
};

/* Frames that lay on the native stack have been copied away, so greenlet links past them. */
static void add_frames(struct python_walk *python, uint64_t frame, struct seen_greenlet *seen)
{
    struct script_walk *walk = python->walk;
    const struct python_memory *memory = &python->memory;
    for (size_t depth = 0; frame && depth < MAX_TASK_DEPTH;
         frame = python_word(memory, frame, PY_FRAME_PREVIOUS), depth++) {
        const size_t first = walk->frames.count;
        const bool is_entry =
            memory->layout->minor >= 12 &&
            remote_fixed(memory->remote, frame + memory->layout->at[PY_FRAME_ENTRY], 1) >=
                OWNED_BY_ENTRY;
        if (is_entry && !python_word(memory, frame, PY_FRAME_PREVIOUS))
            return;
        if (is_entry || !python_add_frame(python, frame))
            break;
        if (walk->frames.count == first)
            continue;
        seen->outermost = VEC_LAST(&walk->frames).function;
        seen->innermost = seen->innermost ? seen->innermost : seen->outermost;
        if (walk->extras.variables)
            python_add_variables(python, frame);
        script_walk_reverse(walk, first);
    }
    seen->is_cut = frame;
}

/* The hub is the loop. While it is switched away from, the time is another greenlet's. */
static bool is_hub(const struct script_function *outermost)
{
    return text_ends_with(outermost->file, "/hub.py") && text_ends_with(outermost->name, "run");
}

static bool read_greenlet(struct python_walk *python, uint64_t address, struct seen_greenlet *seen)
{
    struct script_walk *walk = python->walk;
    const struct python_memory *memory = &python->memory;
    *seen = (struct seen_greenlet){.top = top_frame_object(python, address),
                                   .first_frame = walk->frames.count};
    if (!seen->top.value)
        return false;
    const uint64_t frame = memory->layout->minor < 11
                               ? seen->top.value
                               : python_word(memory, seen->top.value, PY_FRAME_OBJECT_FRAME);
    seen->position = telltale_at(memory->remote, frame + memory->layout->at[PY_FRAME_POSITION]);
    remote_take_success(memory->remote);
    add_frames(python, frame, seen);
    script_walk_reverse(walk, seen->first_frame);
    seen->frame_count = walk->frames.count - seen->first_frame;
    return seen->outermost && !is_hub(seen->outermost) && seen->frame_count <= MAX_SCRIPT_FRAMES;
}

/* A freed object keeps its type, but leaves the collector's lists. */
static bool check_place(struct python_walk *python, uint64_t address)
{
    struct idmap *places = &python->walk->process->task_places;
    const bool is_taken = python_kind_of(python, address) == KIND_GREENLET &&
                          remote_word(python->memory.remote, address - NODE_SIZE + 8) > UINT8_MAX;
    const uint64_t vacant = is_taken ? 1 : idmap_get(places, address) + 1;
    if (vacant > MAX_LOOKS_VACANT)
        idmap_remove(places, address);
    else
        idmap_put(places, address, vacant);
    return is_taken;
}

static void list_batch(struct python_walk *python, const uint64_t *addresses, size_t count)
{
    struct script_walk *walk = python->walk;
    struct seen_greenlet batch[TASK_BATCH_SIZE], *end = batch;
    walk->frames.count = 0;
    remote_refresh(&walk->remote);
    for (size_t i = 0; i < count; i++)
        if (check_place(python, addresses[i]) && read_greenlet(python, addresses[i], end))
            end++;
    remote_refresh(&walk->remote);
    for (const struct seen_greenlet *seen = batch; seen < end; seen++) {
        remote_want(&walk->remote, seen->top.address, 8);
        remote_want(&walk->remote, seen->position.address, 8);
    }
    for (const struct seen_greenlet *seen = batch; seen < end; seen++) {
        if (!telltale_holds(&walk->remote, seen->top) ||
            !telltale_holds(&walk->remote, seen->position))
            continue;
        name_awaited(seen->innermost, "switch", &walk->name);
        task_list_add(walk->tasks,
                      &(struct suspended_task){
                          .is_cut = seen->is_cut,
                          .name = seen->is_cut ? "" : seen->outermost->name,
                          .thing = buf_text(&walk->name),
                          .script = {seen->frame_count, walk->frames.items + seen->first_frame}});
    }
}

void greenlets_list(struct python_walk *python)
{
    if (!python_find_schedulers(python)->has_greenlets)
        return;
    if (!python->memory.layout->at[PY_INTERPRETER_GC]) {
        python->walk->note = "suspended greenlets cannot be found in a free-threaded Python";
        return;
    }
    find_places(python);
    AUTO_VEC u64_vec addresses = {0};
    IDMAP_FOR (entry, &python->walk->process->task_places)
        VEC_PUSH(&addresses, entry->key);
    sort_addresses(&addresses);
    for (size_t done = 0; done < addresses.count; done += TASK_BATCH_SIZE)
        list_batch(python, addresses.items + done,
                   MIN(addresses.count - done, (size_t)TASK_BATCH_SIZE));
    python->walk->frames.count = 0;
}

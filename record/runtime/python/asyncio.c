#include "record/runtime/python/asyncio.h"

#include "format/base/clock.h"
#include "record/proc/time_namespace.h"
#include "record/runtime/python/coroutines.h"
#include "record/runtime/python/python_threads.h"

#define MAX_READINGS 3 /* of a task that moves while it is read */
#define MAX_ALL_FRAMES (8 * (size_t)MAX_TASKS)
#define MAX_LOOPS 256
#define THREAD_STATE_WORDS 42 /* in 3.13, whose patch releases move its members */

struct seen_task {
    uint64_t address;
    struct asyncio_task task;
    struct await_chain chain;
    struct telltale position;
    struct awaiter awaiter;
    size_t first_frame, frame_count;
    uint32_t name;
    bool is_ready, awaits_another;
};

struct census {
    struct python_walk *python;
    int64_t clock_offset; /* of the target's */
    u64_vec states;
    VEC(struct seen_task) tasks;
    struct idmap numbers; /* by address */
    struct idmap tids;    /* by loop: one more than its thread's */
    struct strtab names;
};

static void census_deinit(struct census *census)
{
    VEC_FREE(&census->states);
    VEC_FREE(&census->tasks);
    idmap_deinit(&census->numbers);
    idmap_deinit(&census->tids);
    strtab_deinit(&census->names);
}

static bool list_weak_set(struct python_walk *python, uint64_t set, u64_vec *tasks)
{
    const struct python_memory *memory = &python->memory;
    struct remote *remote = memory->remote;
    const struct telltale mask = telltale_at(remote, set + memory->layout->at[PY_SET_MASK]),
                          table = telltale_at(remote, mask.address + 8);
    const uint64_t slots = MIN(mask.value, UINT64_C(8) * MAX_TASKS) + 1;
    AUTO_BUF struct buf entries = {0};
    remote_append_large(remote, table.value, 16 * slots, &entries);
    remote_refresh(remote);
    if (!entries.size || !telltale_holds(remote, mask) || !telltale_holds(remote, table))
        return false;
    for (struct cursor rest = cursor_over(entries.bytes, entries.size); rest.left;) {
        const uint64_t reference = cursor_u64(&rest), hash = cursor_u64(&rest);
        if (reference && hash != UINT64_MAX)
            VEC_PUSH(tasks, reference);
    }
    sort_addresses(tasks);
    for (size_t i = 0; i < tasks->count; i++) {
        remote_make_room(remote);
        for (size_t ahead = i;
             i % TASK_BATCH_SIZE == 0 && ahead < MIN(i + TASK_BATCH_SIZE, tasks->count); ahead++)
            remote_want(remote, python_member_address(memory, tasks->items[ahead], 0), 8);
        tasks->items[i] = python_member(memory, tasks->items[i], 0);
    }
    return true;
}

static bool list_linked(struct census *census, uint64_t interpreter, u64_vec *tasks)
{
    const struct python_schedulers *at = &census->python->process->schedulers;
    struct remote *remote = census->python->memory.remote;
    struct python_ring ring = {.head = interpreter + at->interpreter_tasks, .limit = MAX_TASKS};
    bool is_whole = python_list_nodes(remote, ring, tasks);
    VEC_FOR (state, &census->states) {
        ring.head = *state + at->thread_tasks;
        ring.limit = excess(MAX_TASKS, tasks->count) + 1;
        is_whole &= python_list_nodes(remote, ring, tasks);
    }
    VEC_FOR (task, tasks)
        *task -= at->task_node;
    return is_whole || tasks->count > MAX_TASKS / 2;
}

static void read_task(struct census *census, uint64_t address, uint64_t now)
{
    struct python_walk *python = census->python;
    struct script_walk *walk = python->walk;
    struct seen_task seen = {.address = address, .first_frame = walk->frames.count};
    remote_take_success(&walk->remote);
    if (!asyncio_read_task(python, address, &seen.task))
        return;
    seen.chain = coroutine_add_frames(python, seen.task.coroutine);
    seen.frame_count = walk->frames.count - seen.first_frame;
    if (seen.chain.state == CHAIN_OVER)
        return;
    seen.awaiter = asyncio_awaiter_of(python, address);
    if (seen.chain.state == CHAIN_SUSPENDED) {
        seen.position =
            telltale_at(&walk->remote,
                        seen.chain.innermost_frame + python->memory.layout->at[PY_FRAME_POSITION]);
        seen.is_ready = asyncio_task_is_ready(python, &seen.task, &seen.chain, now);
        seen.name = strtab_intern(&census->names,
                                  asyncio_task_name(python, &seen.task, &walk->name)
                                      ? buf_text(&walk->name)
                                      : walk->frames.items[seen.first_frame].function->name);
    }
    VEC_PUSH(&census->tasks, seen);
}

/* Those that have moved meanwhile are appended to `moved`. */
static void read_batch(struct census *census, const uint64_t *addresses, size_t count,
                       u64_vec *moved)
{
    struct remote *remote = census->python->memory.remote;
    const size_t first = census->tasks.count;
    const uint64_t now = time_shifted(clock_now(), census->clock_offset);
    remote_refresh(remote);
    for (size_t i = 0; i < count; i++)
        read_task(census, addresses[i], now);
    remote_refresh(remote);
    for (size_t i = first; i < census->tasks.count; i++) {
        remote_want(remote, census->tasks.items[i].task.future.address, 8);
        remote_want(remote, census->tasks.items[i].position.address, 8);
    }
    size_t kept = first;
    for (size_t i = first; i < census->tasks.count; i++) {
        const struct seen_task *seen = &census->tasks.items[i];
        if (seen->chain.state == CHAIN_RUNNING ||
            (telltale_holds(remote, seen->task.future) && telltale_holds(remote, seen->position))) {
            census->tasks.items[kept++] = *seen;
            idmap_put(&census->numbers, seen->address, kept);
        } else {
            VEC_PUSH(moved, seen->address);
        }
    }
    census->tasks.count = kept;
}

static void read_all(struct census *census, u64_vec *addresses)
{
    struct script_walk *walk = census->python->walk;
    for (int reading = 0; reading < MAX_READINGS && addresses->count; reading++) {
        u64_vec moved = {0};
        for (size_t done = 0; done < addresses->count; done += TASK_BATCH_SIZE) {
            walk->tasks->is_partial |= done >= MAX_TASKS || walk->frames.count > MAX_ALL_FRAMES;
            if (!walk->tasks->is_partial)
                read_batch(census, addresses->items + done,
                           MIN(addresses->count - done, (size_t)TASK_BATCH_SIZE), &moved);
        }
        VEC_FREE(addresses);
        *addresses = moved;
    }
}

/* Before 3.13 it is in the state's dictionary, and before 3.12 wrapped as well. */
static bool runs_loop(struct python_walk *python, uint64_t state, uint64_t loop)
{
    const struct python_memory *memory = &python->memory;
    if (memory->layout->minor < 13) {
        const uint64_t item = python_dict_item(memory, python_word(memory, state, PY_THREAD_DICT),
                                               "__asyncio_running_event_loop__");
        return item && loop == (memory->layout->minor < 12 ? python_member(memory, item, 0) : item);
    }
    if (memory->layout->minor > 13)
        return remote_word(memory->remote, state + python->process->schedulers.thread_loop) == loop;
    for (size_t i = 0; i < THREAD_STATE_WORDS; i++)
        if (remote_word(memory->remote, state + 8 * i) == loop)
            return true;
    return false;
}

/* 0 if the loop is not running. */
static uint32_t tid_of_loop(struct census *census, uint64_t loop)
{
    const struct python_memory *memory = &census->python->memory;
    if (idmap_get(&census->tids, loop) || census->tids.count == MAX_LOOPS)
        return (uint32_t)excess(idmap_get(&census->tids, loop), 1);
    uint32_t tid = 0;
    for (size_t i = 0; i < census->states.count && !tid; i++) {
        const uint64_t state = census->states.items[i];
        remote_make_room(memory->remote);
        if (runs_loop(census->python, state, loop))
            tid = python_tid_of(memory->remote, python_word(memory, state, PY_THREAD_ID));
    }
    idmap_put(&census->tids, loop, tid + UINT64_C(1));
    return tid;
}

/* NULL also if that was read at another moment, and had moved on by then. */
static struct seen_task *awaiter_of(const struct census *census, const struct seen_task *seen)
{
    const size_t number = idmap_get(&census->numbers, seen->awaiter.task);
    struct seen_task *awaiter = number ? &census->tasks.items[number - 1] : NULL;
    return awaiter && awaiter->frame_count && awaiter->task.future.value == seen->awaiter.future
               ? awaiter
               : NULL;
}

static void add_to_list(struct census *census, const struct seen_task *seen)
{
    struct script_walk *walk = census->python->walk;
    const size_t first = walk->frames.count;
    bool is_cut = false;
    for (const struct seen_task *each = seen; each; each = awaiter_of(census, each)) {
        is_cut = walk->frames.count - first + each->frame_count > MAX_SCRIPT_FRAMES;
        if (is_cut)
            break;
        for (size_t i = each->frame_count; i-- > 0;)
            VEC_PUSH(&walk->frames, walk->frames.items[each->first_frame + i]);
        is_cut = each->awaiter.task;
    }
    script_walk_reverse(walk, first);
    name_awaited(seen->chain.innermost, "future", &walk->name);
    if (walk->frames.count > first)
        task_list_add(walk->tasks,
                      &(struct suspended_task){
                          .inner_tid = tid_of_loop(census, seen->task.loop),
                          .is_ready = seen->is_ready,
                          .is_cut = is_cut,
                          .name = strtab_text(&census->names, seen->name),
                          .thing = buf_text(&walk->name),
                          .script = {walk->frames.count - first, walk->frames.items + first}});
    walk->frames.count = first;
}

bool asyncio_list_tasks(struct python_walk *python)
{
    const struct python_schedulers *schedulers = python_find_schedulers(python);
    if (!schedulers->has_asyncio)
        return true;
    CLEANUP(census_deinit) struct census census = {.python = python};
    const uint64_t interpreter = python_main_interpreter(&python->memory, python->runtime);
    python_list_states(&python->memory, interpreter, &census.states);
    AUTO_VEC u64_vec addresses = {0};
    if (schedulers->task_set ? !list_weak_set(python, schedulers->task_set, &addresses)
                             : !list_linked(&census, interpreter, &addresses))
        return false;
    if (addresses.count)
        census.clock_offset =
            time_namespace_offset(python->walk->event->tid) - time_namespace_own_offset();
    sort_addresses(&addresses);
    read_all(&census, &addresses);
    VEC_FOR (seen, &census.tasks) {
        struct seen_task *awaiter = awaiter_of(&census, seen);
        if (awaiter)
            awaiter->awaits_another = true;
    }
    VEC_FOR (seen, &census.tasks)
        if (seen->frame_count && !seen->awaits_another)
            add_to_list(&census, seen);
    python->walk->frames.count = 0;
    return true;
}

/* How many of the thread's frames are that task's, or 0 if it runs on another. */
static size_t depth_of(struct python_walk *python, uint64_t address, struct asyncio_task *task)
{
    const u64_vec *frames = &python->walk->frame_addresses;
    const uint64_t own = asyncio_read_task(python, address, task)
                             ? coroutine_frame(&python->memory, task->coroutine)
                             : 0;
    for (size_t i = 0; own && i < frames->count; i++)
        if (frames->items[i] == own)
            return i + 1;
    return 0;
}

static void add_awaiters(struct python_walk *python, uint64_t address)
{
    struct script_walk *walk = python->walk;
    const size_t first = walk->frames.count;
    AUTO_VEC u64_vec coroutines = {0};
    for (struct asyncio_task task; coroutines.count < MAX_TASK_DEPTH;) {
        address = asyncio_awaiter_of(python, address).task;
        if (!asyncio_read_task(python, address, &task))
            break;
        VEC_PUSH(&coroutines, task.coroutine);
    }
    while (coroutines.count && walk->frames.count <= MAX_SCRIPT_FRAMES)
        coroutine_add_frames(python, coroutines.items[--coroutines.count]);
    if (walk->frames.count > MAX_SCRIPT_FRAMES)
        walk->frames.count = first;
}

size_t asyncio_add_awaiters(struct python_walk *python, uint64_t state)
{
    struct script_walk *walk = python->walk;
    const struct python_schedulers *schedulers = python_find_schedulers(python);
    AUTO_VEC u64_vec running = {0};
    if (schedulers->has_asyncio && schedulers->running_tasks)
        python_dict_values(&python->memory, schedulers->running_tasks, &running);
    else if (schedulers->has_asyncio)
        VEC_PUSH(&running, remote_word(&walk->remote, state + schedulers->thread_running_task));
    VEC_FOR (address, &running) {
        struct asyncio_task task;
        const size_t depth = depth_of(python, *address, &task);
        if (!depth)
            continue;
        if (!asyncio_task_name(python, &task, &walk->task_name)) {
            walk->task_name.size = 0;
            buf_add_text(&walk->task_name, walk->frames.items[depth - 1].function->name);
        }
        add_awaiters(python, *address);
        return depth;
    }
    return 0;
}

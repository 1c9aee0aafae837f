#include "record/runtime/python/python_schedulers.h"

#include "format/base/clock.h"
#include "record/runtime/python/python_threads.h"

#define SEARCH_COST_FACTOR 200
#define MODULE_STATE_WORDS 48
#define MAX_OFFSET (1 * MIB)
#define MAX_BREAKS 256

/* The collector keeps flags in the link to the node before. */
#define LINK_FLAGS UINT64_C(3)

static uint64_t globals_of(struct python_walk *python, uint64_t modules, const char *name)
{
    const uint64_t module = python_dict_item(&python->memory, modules, name);
    return python_kind_of(python, module) == KIND_MODULE ? python_member(&python->memory, module, 0)
                                                         : 0;
}

static void find_task_set(struct python_walk *python, uint64_t modules,
                          struct python_schedulers *found)
{
    const struct python_memory *memory = &python->memory;
    const uint64_t globals = globals_of(python, modules, "asyncio.tasks");
    /* The module replaces its own objects by those of _asyncio, and then sets this. */
    if (!python_dict_item(memory, globals, "_c_leave_task"))
        return;
    const uint64_t weak_set = python_dict_item(
        memory, globals, memory->layout->minor < 12 ? "_all_tasks" : "_scheduled_tasks");
    found->task_set = weak_set ? python_attribute(memory, weak_set, "data") : 0;
    found->running_tasks = python_dict_item(memory, globals, "_current_tasks");
    found->has_asyncio = found->task_set && found->running_tasks;
}

/* The module's state points to the offsets that it publishes for debuggers. */
static void find_task_lists(struct python_walk *python, uint64_t modules,
                            struct python_schedulers *found)
{
    const struct python_memory *memory = &python->memory;
    const uint64_t module = python_dict_item(memory, modules, "_asyncio");
    const uint64_t state = module ? python_word(memory, module, PY_MODULE_STATE) : 0;
    for (size_t i = 0; state && i < MODULE_STATE_WORDS && !found->has_asyncio; i++) {
        struct {
            uint64_t task_size, name, awaited_by, is_task, awaited_by_is_set, coroutine, node;
            uint64_t interpreter_size, interpreter_tasks;
            uint64_t thread_size, running_loop, running_task, thread_tasks;
        } at;
        remote_copy(memory->remote, remote_word(memory->remote, state + 8 * i), &at, sizeof at);
        if (at.coroutine + 8 != at.name || at.name >= at.node || at.node >= at.task_size ||
            at.interpreter_tasks >= at.interpreter_size || at.thread_tasks >= at.thread_size ||
            (at.task_size | at.interpreter_size | at.thread_size) > MAX_OFFSET)
            continue;
        found->task_coroutine = at.coroutine;
        found->task_node = at.node;
        found->interpreter_tasks = at.interpreter_tasks;
        found->thread_tasks = at.thread_tasks;
        found->thread_loop = at.running_loop;
        found->thread_running_task = at.running_task;
        found->has_asyncio = true;
    }
}

const struct python_schedulers *python_find_schedulers(struct python_walk *python)
{
    struct python_schedulers *found = &python->process->schedulers;
    const struct python_memory *memory = &python->memory;
    const bool wants_greenlets = python->walk->tasks && !found->has_greenlets;
    if ((found->has_asyncio && !wants_greenlets) || python->walk->event->time < found->next_search)
        return found;
    const uint64_t cpu_before = clock_cpu();
    const uint64_t modules = python_word(memory, python_main_interpreter(memory, python->runtime),
                                         PY_INTERPRETER_MODULES);
    if (python_kind_of(python, modules) == KIND_DICT) {
        if (!found->has_asyncio)
            (memory->layout->minor < 14 ? find_task_set : find_task_lists)(python, modules, found);
        found->has_greenlets |= wants_greenlets && python_dict_item(memory, modules, "greenlet");
    }
    remote_take_success(memory->remote);
    found->next_search = clock_after_rest(cpu_before, SEARCH_COST_FACTOR);
    return found;
}

static bool are_linked(struct remote *remote, struct python_ring ring, uint64_t from, uint64_t to)
{
    return to && (remote_word(remote, to + (ring.backwards ? 0 : 8)) & ~LINK_FLAGS) == from;
}

/*
 * Every node is taken only if it links back to the one before it. Where that fails, the memory is
 * read anew, and the walk goes on from the last node that is still in its place.
 */
bool python_list_nodes(struct remote *remote, struct python_ring ring, u64_vec *nodes)
{
    const size_t first = nodes->count;
    for (size_t breaks = 0, steps = 0; breaks < MAX_BREAKS && steps < ring.limit; steps++) {
        remote_make_room(remote);
        const uint64_t last = nodes->count > first ? VEC_LAST(nodes) : ring.head;
        const uint64_t next = remote_word(remote, last + (ring.backwards ? 8 : 0)) & ~LINK_FLAGS;
        if (are_linked(remote, ring, last, next)) {
            if (next == ring.head)
                return true;
            VEC_PUSH(nodes, next);
            continue;
        }
        breaks++;
        remote_refresh(remote);
        while (nodes->count > first &&
               !are_linked(remote, ring,
                           nodes->count > first + 1 ? nodes->items[nodes->count - 2] : ring.head,
                           VEC_LAST(nodes)))
            nodes->count--;
    }
    return false;
}

void sort_addresses(u64_vec *addresses)
{
    sort_by_key(addresses->items, addresses->count, sizeof *addresses->items, 0);
}

void name_awaited(const struct script_function *innermost, const char *otherwise, struct buf *out)
{
    out->size = 0;
    buf_printf(out, "await %s", is_scheduler_file(innermost->file) ? innermost->name : otherwise);
}

/*
 * A state names the thread that made it, but any thread may run it: the one that a subinterpreter
 * is born with is lent to whichever enters it, and some programs make states for their workers.
 * So a state belongs to the thread whose stack holds its evaluation loop, and that place also
 * orders nested interpreters. The name alone is believed only of states that are not lent.
 */
#include "record/runtime/python/python_threads.h"

#include "format/base/clock.h"
#include "record/host/host.h"
#include "record/runtime/python/python_mentions.h"

#define MAX_STATES 16384
/* Threads that run no Python are common, and searching for them gets this part of their time. */
#define SEARCH_COST_FACTOR 100

uint64_t python_current_frame(const struct python_memory *memory, uint64_t state)
{
    return memory->layout->at[PY_THREAD_FRAME]
               ? python_word(memory, state, PY_THREAD_FRAME)
               : python_word(memory, python_word(memory, state, PY_THREAD_CFRAME), PY_CFRAME_FRAME);
}

/* 3.15 ends every chain with a frame that runs nothing. */
static bool has_frames(const struct python_memory *memory, uint64_t state)
{
    const uint64_t frame = python_current_frame(memory, state);
    return frame && (memory->layout->minor < 15 || python_word(memory, frame, PY_FRAME_PREVIOUS));
}

/* The state's own copy of the ID is stale after a fork, and older versions have none. */
uint32_t python_tid_of(struct remote *remote, uint64_t pthread)
{
    uint64_t words[4];
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        words[i] = remote_word(remote, pthread + 8 * i);
    return remote_u32(remote, pthread + host_tid_offset(pthread, words));
}

/* A late reading may find loops that began after the sample, just beyond the end of its stack. */
static bool is_newer_than_sample(const struct script_walk *walk, uint64_t address)
{
    return walk->event->sample.registers[arch_native()->sp] - address - 1 < MIB;
}

/* What the state's innermost loop keeps on some thread's stack, or 0. */
static uint64_t innermost_loop(const struct script_walk *walk, const struct python_memory *memory,
                               uint64_t state)
{
    const struct python_layout *layout = memory->layout;
    const bool has_cframes = layout->at[PY_THREAD_CFRAME];
    uint64_t link = python_word(memory, state, has_cframes ? PY_THREAD_CFRAME : PY_THREAD_FRAME);
    for (size_t steps = 0; link && steps < (size_t)2 * MAX_SCRIPT_FRAMES; steps++) {
        const bool is_loop =
            has_cframes ||
            remote_fixed(memory->remote, link + layout->at[PY_FRAME_ENTRY], 1) >= OWNED_BY_ENTRY;
        if (is_loop && !is_newer_than_sample(walk, link))
            return link;
        link = python_word(memory, link, has_cframes ? PY_CFRAME_PREVIOUS : PY_FRAME_PREVIOUS);
    }
    return 0;
}

/* Where the state runs on this thread's stack, or 0 if it is not seen to. */
static uint64_t position_of(struct script_walk *walk, const struct python_memory *memory,
                            uint64_t state, bool is_own)
{
    if (memory->layout->minor == 9)
        return python_position_by_mentions(walk, memory, state);
    /* Another thread's memory changes while it is read, which is no fault of this one's. */
    const bool had_failed = memory->remote->failed;
    const uint64_t loop = innermost_loop(walk, memory, state);
    memory->remote->failed = had_failed;
    return (is_own ? script_walk_is_on_stack : script_walk_was_read)(walk, loop) ? loop : 0;
}

static void add_state(struct python_states *found, uint64_t state, uint64_t position)
{
    if (found->count == MAX_NESTED_STATES) {
        found->is_cut = true;
        return;
    }
    size_t i = found->count++;
    for (; i > 0 && found->items[i - 1].position > position; i--)
        found->items[i] = found->items[i - 1];
    found->items[i] = (struct python_state){position, state};
}

static void note_state(struct idmap *states, uint64_t key, uint64_t state)
{
    if (states->count == MAX_STATES)
        idmap_clear(states);
    idmap_put(states, key, state);
}

struct state_search {
    struct script_walk *walk;
    const struct python_memory *memory;
    bool tries_others; /* the states that name other threads */
    struct python_states *found;
};

static void consider(const struct state_search *search, uint64_t state,
                     bool is_subinterpreters_first)
{
    struct script_walk *walk = search->walk;
    struct script_thread *thread = walk->thread;
    const struct python_memory *memory = search->memory;
    const uint64_t pthread = python_word(memory, state, PY_THREAD_ID);
    if (pthread && !thread->handle) {
        const uint32_t tid = python_tid_of(memory->remote, pthread);
        thread->handle = tid == thread->inner_tid ? pthread : 0;
        note_state(&walk->process->named_states, tid, state);
    }
    const bool is_own = pthread && pthread == thread->handle;
    /* Mentions are weak proof: a thread that starts another keeps some of that one's state. */
    const bool may_be_borrowed =
        search->tries_others &&
        (memory->layout->minor > 9 || is_subinterpreters_first || !thread->handle);
    if (!(is_own || may_be_borrowed) || !has_frames(memory, state))
        return;
    const uint64_t position = position_of(walk, memory, state, is_own);
    if (position && !is_own) {
        note_state(&walk->process->lent_states, state, state);
        thread->has_borrowed = true;
    }
    if (position)
        add_state(search->found, state, position);
    else if (is_own && !is_subinterpreters_first && !idmap_get(&walk->process->lent_states, state))
        add_state(search->found, state, UINT64_MAX); /* native code may have switched stacks */
}

/* New interpreters and states go first in their lists. */
static void search_all(const struct state_search *search, uint64_t interpreter)
{
    const struct python_memory *memory = search->memory;
    for (size_t steps = 0; interpreter && steps++ < MAX_STATES;) {
        const uint64_t older = python_word(memory, interpreter, PY_INTERPRETER_NEXT);
        for (uint64_t state = python_word(memory, interpreter, PY_INTERPRETER_THREADS);
             state && steps++ < MAX_STATES;) {
            const uint64_t next = python_word(memory, state, PY_THREAD_NEXT);
            consider(search, state, older && !next);
            state = next;
        }
        interpreter = older;
    }
}

/* With one interpreter, a thread's state stays its only one. A freed state keeps no frames. */
static bool keeps_its_state(struct script_walk *walk, const struct python_memory *memory)
{
    const uint64_t state = walk->thread->state;
    if (!state || !has_frames(memory, state))
        return false;
    if (idmap_get(&walk->process->lent_states, state))
        return position_of(walk, memory, state, false) != 0;
    return python_word(memory, state, PY_THREAD_ID) == walk->thread->handle;
}

/* Another thread's search has passed this one's state, which saves each of hundreds its own. */
static void take_named_state(struct script_walk *walk, const struct python_memory *memory)
{
    struct script_thread *thread = walk->thread;
    const uint64_t state = idmap_get(&walk->process->named_states, thread->inner_tid);
    if (!state)
        return;
    idmap_remove(&walk->process->named_states, thread->inner_tid);
    const uint64_t pthread = python_word(memory, state, PY_THREAD_ID);
    if (python_tid_of(memory->remote, pthread) == thread->inner_tid && has_frames(memory, state) &&
        position_of(walk, memory, state, false)) {
        thread->handle = pthread;
        thread->state = state;
    }
    remote_take_success(memory->remote);
}

void python_find_states(struct script_walk *walk, const struct python_memory *memory,
                        uint64_t runtime, struct python_states *found)
{
    struct script_thread *thread = walk->thread;
    found->count = 0;
    found->is_cut = false;
    const uint64_t interpreter = python_word(memory, runtime, PY_RUNTIME_INTERPRETERS);
    if (!interpreter)
        return;
    const bool is_alone = !python_word(memory, interpreter, PY_INTERPRETER_NEXT);
    if (is_alone && !thread->handle)
        take_named_state(walk, memory);
    if (is_alone && keeps_its_state(walk, memory)) {
        add_state(found, thread->state, 0);
        return;
    }
    /* An interpreter has no states while it is made, and from 3.13 none while it is idle. */
    const uint64_t newest = python_word(memory, interpreter, PY_INTERPRETER_THREADS);
    const uint64_t news = newest ? hash_mix(newest, python_word(memory, newest, PY_THREAD_ID)) : 0;
    const bool is_due = news != thread->searched_among || walk->event->time >= thread->next_search;
    if (!is_due && !thread->handle)
        return;

    const uint64_t cpu_before = is_due ? clock_cpu() : 0;
    search_all(&(struct state_search){walk, memory, is_due || !is_alone, found}, interpreter);
    thread->state = found->count ? found->items[found->count - 1].address : thread->state;
    if (!is_due)
        return;
    thread->searched_among = news;
    /* A search that failed has not shown that the thread runs no Python. */
    thread->next_search = found->count || thread->has_borrowed || memory->remote->failed
                              ? 0
                              : clock_after_rest(cpu_before, SEARCH_COST_FACTOR);
}

uint64_t python_main_interpreter(const struct python_memory *memory, uint64_t runtime)
{
    uint64_t oldest = 0;
    for (uint64_t next = python_word(memory, runtime, PY_RUNTIME_INTERPRETERS), steps = 0;
         next && steps < MAX_STATES; next = python_word(memory, next, PY_INTERPRETER_NEXT), steps++)
        oldest = next;
    return oldest;
}

void python_list_states(const struct python_memory *memory, uint64_t interpreter, u64_vec *states)
{
    for (uint64_t state = python_word(memory, interpreter, PY_INTERPRETER_THREADS);
         state && states->count < MAX_STATES; state = python_word(memory, state, PY_THREAD_NEXT))
        VEC_PUSH(states, state);
}

#include "record/runtime/python/python_threads.h"

#include "format/base/clock.h"
#include "record/host/host.h"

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
static uint32_t tid_of(struct remote *remote, uint64_t pthread)
{
    const struct thread_descriptor_layout *layout = &host_thread_descriptor;
    const bool is_glibc = remote_word(remote, pthread + layout->glibc_self) == pthread &&
                          remote_word(remote, pthread + layout->glibc_self + 8) != pthread;
    return remote_u32(remote, pthread + (is_glibc ? layout->glibc_tid : layout->musl_tid));
}

/* A thread has a state in each interpreter that it has entered; the newest is the innermost. */
static uint64_t search(struct script_walk *walk, const struct python_memory *memory,
                       uint64_t first_interpreter)
{
    struct script_thread *thread = walk->thread;
    size_t steps = 0;
    for (uint64_t interpreter = first_interpreter; interpreter && steps++ < MAX_STATES;
         interpreter = python_word(memory, interpreter, PY_INTERPRETER_NEXT)) {
        for (uint64_t state = python_word(memory, interpreter, PY_INTERPRETER_THREADS);
             state && steps++ < MAX_STATES; state = python_word(memory, state, PY_THREAD_NEXT)) {
            const uint64_t pthread = python_word(memory, state, PY_THREAD_ID);
            if (pthread && !thread->handle && tid_of(memory->remote, pthread) == thread->inner_tid)
                thread->handle = pthread;
            if (pthread && pthread == thread->handle && has_frames(memory, state))
                return state;
        }
    }
    return 0;
}

uint64_t python_thread_state(struct script_walk *walk, const struct python_memory *memory,
                             uint64_t runtime)
{
    struct script_thread *thread = walk->thread;
    const uint64_t interpreter = python_word(memory, runtime, PY_RUNTIME_INTERPRETERS);
    if (!interpreter)
        return 0;
    /* New interpreters and states go first in their lists. A freed state keeps no frames. */
    const uint64_t newest = python_word(memory, interpreter, PY_INTERPRETER_THREADS);
    if (!newest) /* it is being made */
        return 0;
    const uint64_t news = hash_mix(newest, python_word(memory, newest, PY_THREAD_ID));
    const bool is_alone = !python_word(memory, interpreter, PY_INTERPRETER_NEXT);
    if (thread->state && is_alone &&
        python_word(memory, thread->state, PY_THREAD_ID) == thread->handle &&
        has_frames(memory, thread->state))
        return thread->state;
    if (news == thread->searched_among && walk->event->time < thread->next_search)
        return 0;

    const uint64_t began = clock_now();
    const uint64_t state = search(walk, memory, interpreter);
    thread->state = state ? state : thread->state;
    thread->searched_among = news;
    thread->next_search = state || thread->handle ? 0 : clock_after_rest(began, SEARCH_COST_FACTOR);
    return state;
}

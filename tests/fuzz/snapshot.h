/*
 * A stopped thread with the memory that its runtime's reader needed: this header, the libraries,
 * the words of the stack, and then any number of spans, each followed by its bytes.
 */
#pragma once

#include "format/base/clock.h"
#include "record/runtime/go/go.h"
#include "record/runtime/hotspot/hotspot.h"
#include "record/runtime/php/php.h"
#include "record/runtime/python/python.h"
#include "record/runtime/v8/v8.h"

struct snapshot_header {
    uint64_t major, minor, state, eval_loop, facts[MAX_RUNTIME_FACTS];
    uint64_t bias, code_start, code_end;
    uint64_t registers[MAX_REGISTERS];
    uint64_t library_count, stack_words, tid;
};

struct snapshot_library {
    uint64_t start, end, is_runtime;
};

struct snapshot_span {
    uint64_t address, size;
};

/* What both the tool that takes one and the fuzzer need for a walk. Zero it to begin. */
struct snapshot_walk {
    struct script_walk walk;
    struct script_thread thread;
    struct script_functions functions;
    struct event event;
    library_vec libraries;
    struct task_list tasks;
};

static inline void snapshot_walk_deinit(struct snapshot_walk *state)
{
    script_process_destroy(state->walk.process);
    script_walk_deinit(&state->walk);
    script_functions_deinit(&state->functions);
    VEC_FREE(&state->thread.plan);
    VEC_FREE(&state->libraries);
    task_list_deinit(&state->tasks);
}

static inline void snapshot_list_tasks(struct snapshot_walk *state, const struct runtime_ops *ops)
{
    if (!ops->list_tasks)
        return;
    state->thread.plan.count = 0;
    state->walk.tasks = &state->tasks;
    state->event.time = clock_now() + 1000 * SECOND; /* so that no search is put off */
    script_walk_run(&state->walk, ops->list_tasks);
    state->walk.tasks = NULL;
}

/* False for an unknown version. */
static inline bool snapshot_walk_init(struct snapshot_walk *state, const struct runtime_ops *ops,
                                      const struct snapshot_header *header, const uint64_t *stack)
{
    struct runtime_image image = {.major = (unsigned)header->major,
                                  .minor = (unsigned)header->minor,
                                  .state = header->state,
                                  .eval_loop = header->eval_loop};
    memcpy(image.facts, header->facts, sizeof image.facts);
    struct script_process *process = state->walk.process = ops->create(&image);
    if (!process)
        return false;
    process->binary = image;
    process->bias = header->bias;
    process->code_start = header->code_start;
    process->code_end = header->code_end;
    struct sample_event *sample = &state->event.sample;
    memcpy(sample->registers, header->registers, sizeof sample->registers);
    sample->region_count = 1;
    sample->regions[0] =
        (struct stack_region){header->registers[arch_native()->sp], header->stack_words, stack};
    state->walk.thread = &state->thread;
    state->walk.functions = &state->functions;
    state->walk.event = &state->event;
    state->walk.libraries = &state->libraries;
    state->walk.wants_thread_name = true;
    state->walk.extras = (struct script_extras){.tasks = true, .variables = true};
    state->thread.inner_tid = (uint32_t)header->tid;
    return true;
}

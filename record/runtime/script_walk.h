/* One reading of a thread's script frames: what the readers of each language share. */
#pragma once

#include "format/event/event.h"
#include "record/runtime/code_cache.h"
#include "record/runtime/script_functions.h"
#include "record/runtime/task_list.h"
#include "record/stack/stack_reader.h"
#include "symbol/runtime/runtime.h"

/* Longer names and paths are taken for garbage. */
#define MAX_SCRIPT_TEXT (16 * KIB)

/* Up to three addresses that tell one place in some code. */
struct code_place {
    uint64_t code, position, method;
};

/* What was found at a place. Addresses are reused, so it holds only for the same fingerprint. */
struct frame_memo {
    uint64_t fingerprint; /* a hash of what identifies the code */
    uint64_t checked_in;  /* the number of a walk */
    uint64_t since, trusted_until;
    struct script_frame frame;
};

struct script_thread {
    remote_plan plan;
    uint32_t inner_tid;
    uint64_t state; /* its PyThreadState or execution context, as last found; or 0 */
    /* Its pthread_t or first context; 0 until the interpreter is seen to know the thread. */
    uint64_t handle;
    uint64_t first_search, next_search, searched_among;
    bool has_borrowed;        /* it has run a state that names another thread */
    struct stack_span values; /* the interpreter's stack of values, if it is on the native one */
    uint64_t samples_with_frames;
    uint64_t name_hash;
};

/* Embed this in a language's own knowledge of one process. */
struct script_process {
    struct runtime_image binary;
    uint64_t bias; /* from the interpreter's ELF addresses to runtime ones */
    uint64_t code_start, code_end;
    struct idmap memo_numbers;
    VEC(struct frame_memo) memos;
    uint64_t memo_generation;  /* the number of the one that their functions are in */
    struct idmap lent_states;  /* those that a thread has run which they do not name */
    struct idmap named_states; /* by the inner tid that they named when a search passed them */
    uint64_t walk_count;
    bool reuses_addresses;
    struct buf label_keys; /* each with its NUL, for a runtime whose labels have keys by number */
    struct idmap task_places; /* where tasks have been, for a runtime that keeps no list of them */

    /* For a runtime whose frames are generated code on the native stack. */
    bool generates_code;
    struct code_cache code;
};

/* Where a file is mapped as code. */
struct library {
    uint64_t start, end;
    bool is_runtime;
};
typedef VEC(struct library) library_vec;

/* What to read beside a thread's frames. */
struct script_extras {
    bool tasks; /* the one that it runs, and those that await that one */
    bool variables;
};

struct script_walk {
    struct script_process *process;
    struct script_thread *thread;
    struct script_functions *functions;
    const struct event *event;
    bool wants_thread_name;
    struct script_extras extras;
    uint64_t task_record;    /* of the task that the thread runs, if its stack has told; or 0 */
    struct task_list *tasks; /* for a lister of tasks to fill */
    const library_vec *libraries; /* in ascending order, if the runtime asks for them */
    struct remote remote;

    /* Results. */
    VEC(struct script_frame) frames; /* innermost first, while a language reads them */
    bool is_cut;
    struct buf thread_name, task_name;
    struct buf labels; /* each key and value in turn, with their NULs */
    VEC(struct bridge) bridges;
    const char *note; /* for the user, or NULL */

    struct function_generation *generation; /* of their functions; held until the next run */

    /* Scratch. */
    struct buf name, file, table;
    u64_vec anchors, marks, frame_addresses;
    struct idmap kinds; /* of objects; empty at the start of a run */
};

/* There may be no frames. False if the memory made no sense, perhaps only for the moment. */
typedef bool script_walker(struct script_walk *walk);

void script_walk_deinit(struct script_walk *walk);
void script_process_destroy(struct script_process *process);

/* Reverses the order of the frames from `first` on. */
void script_walk_reverse(struct script_walk *walk, size_t first);

/* Runs `walker`, and puts its frames outermost first. All before `remote` must be set. */
bool script_walk_run(struct script_walk *walk, script_walker *walker);

/*
 * For generated code: runs `attempt` until all that it has taken from the cache proves true. If
 * that fails too often, there are no frames.
 */
void script_walk_verified(struct script_walk *walk, void (*attempt)(struct script_walk *walk));

/* Appends frames of generated code that lie at that stack address. False if there is no room. */
bool script_walk_add(struct script_walk *walk, struct frame_slice frames, uint64_t anchor);

/* The same for one that is no function, such as SCRIPT_GAP_NAME. */
bool script_walk_add_marker(struct script_walk *walk, const struct language *language,
                            const char *name, uint64_t anchor);

/* Appends a key or a value to the labels, up to any NUL in it. */
void script_walk_add_label_text(struct script_walk *walk, struct cursor text);

/* Ends a run of generated code. With a `record` of 0, the frames beyond it are missing. */
void script_walk_add_bridge(struct script_walk *walk, struct bridge bridge);

/* A word of the sample's own copy of its stack, or 0. */
static inline uint64_t script_walk_stack_word(const struct script_walk *walk, uint64_t address)
{
    const struct stack_region *stack = &walk->event->sample.regions[0];
    const uint64_t index = (address - stack->start) / 8;
    return index < stack->word_count && address % 8 == 0 ? stack->words[index] : 0;
}

/* What the next frame is, if its memo needs no checking. Otherwise NULL. */
const struct script_frame *script_walk_recall(struct script_walk *walk, struct code_place place);

/* The same, if the memo has this fingerprint. */
const struct script_frame *script_walk_confirm(struct script_walk *walk, struct code_place place,
                                               uint64_t fingerprint);

/* Makes the memo. All three results are valid until the next call of this one. */
const struct script_frame *script_walk_remember(struct script_walk *walk, struct code_place place,
                                                uint64_t fingerprint, struct script_frame frame);

/* The function whose name and file are in the walk's scratch. */
const struct script_function *script_walk_function(struct script_walk *walk,
                                                   const struct language *language,
                                                   uint32_t first_line);

/* Whether the address lies in what was read of the stack that the sample was taken on. */
bool script_walk_was_read(const struct script_walk *walk, uint64_t address);

/* The same, or in what may be the rest of that stack. */
bool script_walk_is_on_stack(const struct script_walk *walk, uint64_t address);

static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

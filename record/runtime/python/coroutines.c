#include "record/runtime/python/coroutines.h"

#include "format/base/clock.h"
#include "format/base/text.h"
#include "record/runtime/python/python_variables.h"

/* Members of a future, and so of a task. */
enum {
    FUTURE_LOOP = 0,
    FUTURE_FIRST_CALLBACK = 1,
    FUTURE_OTHER_CALLBACKS = 3,
    FIRST_TASK_MEMBER = 8,
    LAST_TASK_MEMBER = 28,
};

#define MAX_TASK_NAME 256
#define MAX_CALLBACKS 8
#define MAX_CAPTURES 16
#define MAX_FUTURES_BETWEEN 32
#define SLEEP_VARIABLES 8
#define MAX_TIMER_MEMBERS 16
#define TIMER_SLACK (2 * MILLISECOND) /* loops round their timeouts up */

bool asyncio_read_task(struct python_walk *python, uint64_t address, struct asyncio_task *task)
{
    const struct python_memory *memory = &python->memory;
    uint64_t *offset = &python->process->schedulers.task_coroutine;
    if (python_kind_of(python, address) != KIND_TASK)
        return false;
    /* Its name follows, and is never missing. */
    for (size_t i = FIRST_TASK_MEMBER; !*offset && i <= LAST_TASK_MEMBER; i++) {
        const enum python_kind next = python_kind_of(python, python_member(memory, address, i + 1));
        if (python_kind_of(python, python_member(memory, address, i)) == KIND_COROUTINE &&
            (next == KIND_STRING || next == KIND_INT))
            *offset = python_member_address(memory, 0, i);
    }
    *task = (struct asyncio_task){.coroutine = remote_word(memory->remote, address + *offset),
                                  .loop = python_member(memory, address, FUTURE_LOOP),
                                  .name = remote_word(memory->remote, address + *offset + 8),
                                  .future = telltale_at(memory->remote, address + *offset - 8)};
    return *offset && python_kind_of(python, task->coroutine) == KIND_COROUTINE;
}

bool asyncio_task_name(struct python_walk *python, const struct asyncio_task *task, struct buf *out)
{
    static const char usual[] = "Task-";
    if (python_kind_of(python, task->name) != KIND_STRING ||
        python_word(&python->memory, task->name, PY_STRING_LENGTH) > MAX_TASK_NAME ||
        !python_string(&python->memory, task->name, out) || !out->size)
        return false;
    const char *number =
        text_starts_with(buf_text(out), usual) ? buf_text(out) + strlen(usual) : "x";
    return number[strspn(number, "0123456789")];
}

uint64_t coroutine_frame(const struct python_memory *memory, uint64_t coroutine)
{
    return memory->layout->minor < 11 ? python_word(memory, coroutine, PY_GENERATOR_FRAME)
                                      : coroutine + memory->layout->at[PY_GENERATOR_FRAME];
}

/* Negative if it is suspended or has yet to begin, 0 if it runs, and positive if it has ended. */
static int progress_of(const struct python_memory *memory, uint64_t coroutine, uint64_t frame)
{
    const uint32_t *at = memory->layout->at;
    if (!frame)
        return 1;
    if (memory->layout->minor == 9)
        return python_word(memory, frame, PY_FRAME_TOP) ? -1 : 0;
    const uint64_t place =
        at[PY_GENERATOR_STATE] ? coroutine + at[PY_GENERATOR_STATE] : frame + at[PY_FRAME_STATE];
    return (int8_t)remote_fixed(memory->remote, place, 1) - (int8_t)at[PY_STATE_EXECUTING];
}

/* The address just above a suspended frame's last value, or 0 if it is known to have none. */
static uint64_t top_of_values(const struct python_memory *memory, uint64_t frame)
{
    const unsigned minor = memory->layout->minor;
    const uint64_t bottom = minor < 11 ? python_word(memory, frame, PY_FRAME_VALUES)
                                       : frame + memory->layout->at[PY_FRAME_LOCALS];
    const uint64_t word = python_word(memory, frame, PY_FRAME_TOP);
    const uint64_t top = minor == 9 || minor >= 14 ? word : bottom + UINT64_C(8) * (uint32_t)word;
    return top > bottom ? top : 0;
}

/* From 3.15, an index that is of use only to loops lies above it. */
static uint64_t awaited_by(struct python_walk *python, uint64_t frame)
{
    const struct python_memory *memory = &python->memory;
    const uint64_t top = top_of_values(memory, frame);
    uint64_t object = top ? remote_word(memory->remote, top - 8) & ~REFERENCE_TAGS : 0;
    if (top && !object && memory->layout->minor >= 15)
        object = remote_word(memory->remote, top - 16) & ~REFERENCE_TAGS;
    for (int depth = 0; depth < 2 && python_kind_of(python, object) == KIND_WRAPPER; depth++)
        object = python_member(memory, object, 0);
    return python_kind_of(python, object) == KIND_COROUTINE ? object : 0;
}

/* Before its first step, a coroutine's last value is an argument. */
static bool has_begun(const struct python_memory *memory, uint64_t coroutine)
{
    const uint32_t *at = memory->layout->at;
    return !at[PY_GENERATOR_STATE] ||
           remote_fixed(memory->remote, coroutine + at[PY_GENERATOR_STATE], 1) !=
               at[PY_STATE_CREATED];
}

struct await_chain coroutine_add_frames(struct python_walk *python, uint64_t coroutine)
{
    struct script_walk *walk = python->walk;
    const struct python_memory *memory = &python->memory;
    const size_t first = walk->frames.count;
    struct await_chain chain = {.state = CHAIN_OVER};
    for (size_t depth = 0; coroutine; depth++) {
        const uint64_t frame = coroutine_frame(memory, coroutine);
        const int progress = progress_of(memory, coroutine, frame);
        const size_t known = walk->frames.count;
        if (progress > 0 && depth)
            break;
        if (progress >= 0 || depth == MAX_TASK_DEPTH || !python_add_frame(python, frame) ||
            walk->frames.count == known) {
            walk->frames.count = first;
            return (struct await_chain){.state = progress ? CHAIN_OVER : CHAIN_RUNNING};
        }
        chain = (struct await_chain){CHAIN_SUSPENDED, VEC_LAST(&walk->frames).function, frame};
        if (walk->extras.variables)
            python_add_variables(python, frame);
        coroutine = has_begun(memory, coroutine) ? awaited_by(python, frame) : 0;
    }
    return chain;
}

/* Of a timer's members, only that is a real number: asyncio's an object, and uvloop's a bare one.
 */
static double due_time(struct python_walk *python, uint64_t timer)
{
    const struct python_memory *memory = &python->memory;
    const uint64_t size =
        python_word(memory, python_word(memory, timer, PY_OBJECT_TYPE), PY_TYPE_BASIC_SIZE);
    for (size_t i = 0; i < MAX_TIMER_MEMBERS && python_member_address(memory, 0, i) < size; i++) {
        uint64_t word = python_member(memory, timer, i);
        if (python_kind_of(python, word) == KIND_FLOAT)
            word = python_member(memory, word, 0);
        double seconds;
        memcpy(&seconds, &word, sizeof seconds);
        if (seconds >= 1)
            return seconds;
    }
    return 0;
}

/* A loop that is kept busy does not even notice which of its timers are due. */
static bool has_overslept(struct python_walk *python, const struct await_chain *chain, uint64_t now)
{
    if (strcmp(chain->innermost->name, "sleep") != 0 || !is_scheduler_file(chain->innermost->file))
        return false;
    const uint64_t code =
        python_word(&python->memory, chain->innermost_frame, PY_FRAME_CODE) & ~REFERENCE_TAGS;
    const uint64_t count =
        python_member(&python->memory, python_word(&python->memory, code, PY_CODE_LOCAL_NAMES), 0);
    for (size_t i = 0; i < MIN(count, (uint64_t)SLEEP_VARIABLES); i++) {
        const uint64_t object =
            python_word(&python->memory, chain->innermost_frame + 8 * i, PY_FRAME_LOCALS) &
            ~REFERENCE_TAGS;
        const double due =
            python_kind_of(python, object) == KIND_TIMER ? due_time(python, object) : 0;
        if (due > 0)
            return due < (double)excess(now, TIMER_SLACK) / SECOND;
    }
    return false;
}

static bool is_future(struct python_walk *python, uint64_t object)
{
    const enum python_kind kind = python_kind_of(python, object);
    return kind == KIND_FUTURE || kind == KIND_TASK;
}

/* A future gives its callbacks to the loop as it ends. */
bool asyncio_task_is_ready(struct python_walk *python, const struct asyncio_task *task,
                           const struct await_chain *chain, uint64_t now)
{
    const struct python_memory *memory = &python->memory;
    const uint64_t future = task->future.value;
    if (!future)
        return true;
    if (!is_future(python, future))
        return false;
    const uint64_t others = python_member(memory, future, FUTURE_OTHER_CALLBACKS);
    if (!python_member(memory, future, FUTURE_FIRST_CALLBACK) &&
        (!others || !python_member(memory, others, 0)))
        return true;
    return has_overslept(python, chain, now);
}

/* Appends the objects that a callback was made with. */
static void add_captures(struct python_walk *python, uint64_t callback, u64_vec *captures)
{
    const struct python_memory *memory = &python->memory;
    const enum python_kind kind = python_kind_of(python, callback);
    if (kind == KIND_WRAPPER || kind == KIND_METHOD)
        VEC_PUSH(captures, python_member(memory, callback, kind == KIND_METHOD));
    else if (kind == KIND_PARTIAL)
        python_items(python, python_member(memory, callback, 1), MAX_CAPTURES, captures);
    else if (kind == KIND_FUNCTION)
        python_items(python, python_word(memory, callback, PY_FUNCTION_CLOSURE), MAX_CAPTURES,
                     captures);
}

static void list_captures(struct python_walk *python, uint64_t future, u64_vec *captures)
{
    const struct python_memory *memory = &python->memory;
    AUTO_VEC u64_vec pairs = {0};
    add_captures(python, python_member(memory, future, FUTURE_FIRST_CALLBACK), captures);
    python_items(python, python_member(memory, future, FUTURE_OTHER_CALLBACKS), MAX_CALLBACKS,
                 &pairs);
    VEC_FOR (pair, &pairs)
        add_captures(python, python_word(memory, *pair, PY_TUPLE_ITEMS), captures);
    VEC_FOR (object, captures) {
        if (python_kind_of(python, *object) == KIND_CELL)
            *object = python_member(memory, *object, 0);
        else if (python_kind_of(python, *object) == KIND_TASK_GROUP)
            *object = python_attribute(memory, *object, "_on_completed_fut");
    }
}

/*
 * A task that awaits a future is bound to one of its callbacks. gather, wait, wait_for, shield and
 * task groups put a future of their own between the two, which their callbacks know. So the search
 * goes from future to future, and a task counts only if it says that it waits for the one before.
 */
struct awaiter asyncio_awaiter_of(struct python_walk *python, uint64_t task)
{
    uint64_t futures[MAX_FUTURES_BETWEEN] = {task};
    AUTO_VEC u64_vec captures = {0};
    for (size_t next = 0, count = 1; next < count; next++) {
        captures.count = 0;
        list_captures(python, futures[next], &captures);
        VEC_FOR (object, &captures) {
            struct asyncio_task other;
            if (asyncio_read_task(python, *object, &other) && other.future.value == futures[next])
                return (struct awaiter){*object, futures[next]};
            if (count < MAX_FUTURES_BETWEEN && *object != futures[next] &&
                python_kind_of(python, *object) == KIND_FUTURE)
                futures[count++] = *object;
        }
    }
    return (struct awaiter){0};
}

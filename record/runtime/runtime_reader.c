#include "record/runtime/runtime_reader.h"

#include <unistd.h>

#include "format/base/clock.h"
#include "format/event/wait_keys.h"
#include "record/proc/memory_map.h"
#include "record/proc/procfs.h"
#include "record/runtime/go/go.h"
#include "record/runtime/hotspot/hotspot.h"
#include "record/runtime/otel/thread_context.h"
#include "record/runtime/php/php.h"
#include "record/runtime/python/python.h"
#include "record/runtime/ruby/ruby.h"
#include "record/runtime/unread.h"
#include "record/runtime/v8/v8.h"

/* A runtime that has confused this many samples, and never given a frame, is given up on. */
#define MAX_CONFUSED_SAMPLES 50
/* But not this early: with events such as page faults, starting alone gives that many. */
#define START_UP_TIME (100 * MILLISECOND)
/* A wrong layout may lead to zeros, which read as no frames. Only the loop's samples show that. */
#define WEIGHT_IN_LOOP 3

static const struct runtime_ops *const all_ops[RUNTIME_COUNT] = {
    [RUNTIME_PYTHON] = &python_ops, [RUNTIME_RUBY] = &ruby_ops,       [RUNTIME_GO] = &go_ops,
    [RUNTIME_PHP] = &php_ops,       [RUNTIME_HOTSPOT] = &hotspot_ops, [RUNTIME_V8] = &v8_ops,
    [RUNTIME_OTEL] = &otel_ops,
};

const struct runtime_ops *runtime_ops_for(const struct runtime_image *image)
{
    static const struct runtime_ops none;
    return all_ops[image->runtime->id] ? all_ops[image->runtime->id] : &none;
}

static const struct runtime_ops *ops_of(const struct loaded_runtime *loaded)
{
    return runtime_ops_for(loaded->image);
}

bool runtime_can_be_read(const struct runtime_image *image)
{
    struct script_process *process = !image->obstacle && runtime_ops_for(image)->create
                                         ? runtime_ops_for(image)->create(image)
                                         : NULL;
    const bool is_known = process;
    script_process_destroy(process);
    return is_known;
}

void runtime_reader_deinit(struct runtime_reader *reader)
{
    for (size_t i = 0; i < ARRAY_SIZE(reader->walks); i++)
        script_walk_deinit(&reader->walks[i]);
    script_walk_deinit(&reader->label_walk);
    VEC_FREE(&reader->bridges);
    attribute_list_deinit(&reader->attributes);
}

struct stack_hints runtime_reader_hints(struct runtime_reader *reader, const struct event *sample)
{
    struct stack_hints hints = {0};
    struct program *program = runtimes_acquire(reader->runtimes, sample->pid);
    if (!program)
        return hints;
    VEC_FOR (loaded, &program->runtimes) {
        const struct script_thread *thread = idmap_get_pointer(&loaded->threads, sample->tid);
        if (thread && thread->values.end)
            hints.hole = thread->values;
        if (ops_of(loaded)->find_task_stack)
            hints.find_task = ops_of(loaded)->find_task_stack;
    }
    runtimes_release(reader->runtimes, program);
    return hints;
}

bool runtimes_find_lock_holder(struct runtimes *runtimes, uint32_t pid, uint32_t tid,
                               uint64_t futex, uint32_t *holder)
{
    struct program *program = runtimes_acquire(runtimes, pid);
    if (!program)
        return false;
    bool is_lock = false;
    VEC_FOR (loaded, &program->runtimes) {
        bool is_held = false;
        lock_finder *find = ops_of(loaded)->find_lock_state;
        const struct script_thread *waiter = idmap_get_pointer(&loaded->threads, tid);
        const uint64_t state = find ? find(tid, waiter ? waiter->state : 0, futex, &is_held) : 0;
        IDMAP_FOR (entry, &loaded->threads) {
            const struct script_thread *thread = entry->pointer;
            if (!state || thread->state != state)
                continue;
            is_lock = true;
            *holder = is_held && entry->key != tid ? (uint32_t)entry->key : 0;
        }
    }
    runtimes_release(runtimes, program);
    return is_lock;
}

static void give_up(struct loaded_runtime *loaded, const char *reason)
{
    loaded->is_given_up = true;
    loaded->untold_reason = reason;
}

static void tell(struct runtime_reader *reader, const struct event *event, const char *note)
{
    if (runtimes_is_news(reader->runtimes, note))
        error_destroy(event_send_note(reader->sink, event->time, "%s", note));
}

struct script_process *runtime_create_process(const struct loaded_runtime *loaded)
{
    struct script_process *process = ops_of(loaded)->create(loaded->image);
    if (!process)
        return NULL;
    process->binary = *loaded->image;
    process->bias = loaded->bias;
    process->code_start = loaded->code_start;
    process->code_end = loaded->code_end;
    return process;
}

static struct script_thread *thread_of(struct loaded_runtime *loaded, uint32_t tid)
{
    struct script_thread *thread = idmap_get_pointer(&loaded->threads, tid);
    if (!thread) {
        struct thread_status status;
        thread = NEW(struct script_thread);
        thread->inner_tid = procfs_status(tid, &status) ? status.inner_tid : tid;
        idmap_put_pointer(&loaded->threads, tid, thread);
    }
    return thread;
}

static void send_thread_name(struct runtime_reader *reader, struct script_walk *walk)
{
    const uint64_t hash = hash_bytes(walk->thread_name.bytes, walk->thread_name.size);
    if (!walk->thread_name.size || hash == walk->thread->name_hash)
        return;
    walk->thread->name_hash = hash;
    const struct event name = {.kind = EVENT_NAME,
                               .pid = walk->event->pid,
                               .tid = walk->event->tid,
                               .time = walk->event->time,
                               .text = buf_text(&walk->thread_name)};
    error_destroy(event_send(reader->sink, &name));
}

static bool is_in_loop(const struct loaded_runtime *loaded, const struct sample_event *sample)
{
    return sample->registers[arch_native()->pc] - loaded->bias - loaded->image->eval_loop <
           loaded->image->eval_loop_size;
}

static void count_confusion(struct loaded_runtime *loaded, const struct script_walk *walk,
                            bool made_sense)
{
    const bool lacks_frames = !walk->frames.count && is_in_loop(loaded, &walk->event->sample);
    if (made_sense && !lacks_frames)
        return;
    const uint64_t time = walk->event->time;
    loaded->confused_samples += lacks_frames ? WEIGHT_IN_LOOP : 1;
    if (walk->remote.denied)
        give_up(
            loaded,
            geteuid()
                ? "reading its memory needs ptrace permission; launch it from sprof, or use sudo"
                : "reading its memory needs ptrace permission; give sprof CAP_SYS_PTRACE");
    else if (loaded->confused_samples >= MAX_CONFUSED_SAMPLES &&
             excess(time, loaded->since) > START_UP_TIME)
        give_up(loaded, "this build lays its memory out in an unknown way");
}

/*
 * The dynamic linker binds every use of a symbol to one definition. So a second copy of an
 * interpreter, as when an extension is linked with libpython, may work on the first one's state.
 */
static bool repeats_a_stack(const struct sample_event *sample, const struct script_walk *walk)
{
    const struct script_frame *outermost = walk->frames.items;
    for (size_t i = 0; i < sample->script_count; i++) {
        const struct script_frame *other = sample->scripts[i].frames;
        if (sample->scripts[i].count == walk->frames.count &&
            other->function == outermost->function && other->anchor == outermost->anchor)
            return true;
    }
    return false;
}

/* One process may hold two runtimes that generate code, and a stack the runs of both. */
static void add_bridges(struct runtime_reader *reader, const struct script_walk *walk,
                        struct sample_event *sample)
{
    reader->bridges.count = sample->bridges.count;
    VEC_FOR (bridge, &walk->bridges)
        VEC_PUSH(&reader->bridges, *bridge);
    if (sample->bridges.count)
        VEC_SORT_BY(&reader->bridges, start);
    sample->bridges = (struct bridge_list){MIN(reader->bridges.count, (size_t)MAX_BRIDGES),
                                           reader->bridges.items};
}

/* A runtime may map a part of its own file again, to have it near the code that it generates. */
static void list_libraries(struct loaded_runtime *loaded, uint32_t tid)
{
    CLEANUP(memory_map_deinit) struct memory_map map = {0};
    if (memory_map_read(tid, &map))
        return;
    uint64_t own_inode = 0;
    VEC_FOR (area, &map.areas)
        if (area->inode && area->end > loaded->bias + loaded->image->state && !own_inode)
            own_inode = area->inode;
    loaded->libraries.count = 0;
    VEC_FOR (area, &map.areas)
        if (area->executable && (area->inode || strcmp(area->name, "[vdso]") == 0))
            VEC_PUSH(&loaded->libraries, {area->start, area->end, area->inode == own_inode});
    loaded->knows_libraries = true;
}

static void read_frames(struct runtime_reader *reader, struct loaded_runtime *loaded,
                        struct event *event)
{
    struct sample_event *sample = &event->sample;
    struct script_walk *walk = &reader->walks[sample->script_count];
    walk->process = loaded->process;
    walk->thread = thread_of(loaded, event->tid);
    walk->functions = runtimes_functions(reader->runtimes);
    walk->event = event;
    walk->extras = reader->extras;
    walk->wants_thread_name = thread_name_is_due(walk->thread->samples_with_frames);
    if (ops_of(loaded)->needs_libraries && !loaded->knows_libraries)
        list_libraries(loaded, event->tid);
    walk->libraries = &loaded->libraries;
    const bool made_sense = script_walk_run(walk, ops_of(loaded)->walk);
    if (!loaded->has_given_frames)
        count_confusion(loaded, walk, made_sense);
    if (walk->note)
        tell(reader, event, walk->note);
    if (walk->bridges.count)
        add_bridges(reader, walk, sample);
    if (!walk->frames.count || repeats_a_stack(sample, walk))
        return;
    loaded->has_given_frames = true;
    walk->thread->samples_with_frames++;
    send_thread_name(reader, walk);
    if (walk->task_name.size)
        attribute_list_add(&reader->attributes, (struct attribute){ATTRIBUTE_TEXT, TASK_KEY,
                                                                   buf_text(&walk->task_name), 0});
    sample->flags |= walk->is_cut ? SAMPLE_SCRIPT_CUT : 0;
    sample->scripts[sample->script_count++] =
        (struct script_stack){walk->frames.count, walk->frames.items};
}

static bool is_readable(struct loaded_runtime *loaded)
{
    if (!loaded->is_given_up && loaded->image->obstacle)
        give_up(loaded, loaded->image->obstacle);
    if (!ops_of(loaded)->walk)
        return false;
    if (!loaded->is_given_up && !loaded->process)
        loaded->process = runtime_create_process(loaded);
    if (!loaded->is_given_up && !loaded->process)
        give_up(loaded, loaded->image->is_preview ? "sprof reads no alpha or beta version"
                                                  : "sprof does not know this version");
    return !loaded->is_given_up;
}

/* Returns whether the process uses labels. */
static bool read_labels(struct runtime_reader *reader, struct loaded_runtime *loaded,
                        const struct event *event)
{
    struct script_walk *walk = &reader->label_walk;
    if (!loaded->process)
        loaded->process = runtime_create_process(loaded);
    walk->process = loaded->process;
    walk->thread = thread_of(loaded, event->tid);
    walk->event = event;
    walk->note = NULL;
    const bool uses_labels = ops_of(loaded)->read_labels(walk);
    if (walk->note)
        tell(reader, event, walk->note);
    label_limits_admit(runtimes_label_limits(reader->runtimes),
                       cursor_over(walk->labels.bytes, walk->labels.size), event->time,
                       reader->sink, &reader->attributes);
    return uses_labels;
}

struct runtime_findings runtime_reader_complete(struct runtime_reader *reader, struct event *sample,
                                                uint64_t task_record)
{
    struct runtime_findings found = {0};
    struct program *program =
        reader->reads_scripts ? runtimes_acquire(reader->runtimes, sample->pid) : NULL;
    if (!program)
        return found;
    attribute_list_clear(&reader->attributes);
    reader->label_walk.labels.size = 0;
    reader->label_walk.task_record = task_record;
    VEC_FOR (loaded, &program->runtimes) {
        /* Two binaries that define the thread context share one variable. */
        if (ops_of(loaded)->read_labels && !reader->label_walk.labels.size)
            found.labels |= read_labels(reader, loaded, sample);
        if (!is_readable(loaded)) {
            AUTO_FREE char *note = loaded->untold_reason ? explain_unread(loaded, sample) : NULL;
            if (note)
                tell(reader, sample, note);
            continue;
        }
        found.frames = true;
        if (sample->sample.script_count < MAX_SCRIPT_STACKS)
            read_frames(reader, loaded, sample);
        else /* there is no room to look, so some may be missing */
            sample->sample.flags |= SAMPLE_SCRIPT_CUT;
    }
    runtimes_release(reader->runtimes, program);
    if (reader->attributes.items.count) {
        attribute_list_add_set(&reader->attributes, sample->sample.attributes);
        sample->sample.attributes = attribute_list_set(&reader->attributes);
    }
    return found;
}

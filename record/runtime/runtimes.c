#include "record/runtime/runtimes.h"

#include <errno.h>
#include <signal.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/proc/procfs.h"
#include "record/runtime/python/python.h"
#include "record/runtime/ruby/ruby.h"

/* A process that has confused this many samples, and never given a frame, is given up on. */
#define MAX_CONFUSED_SAMPLES 50
/* But not this early: with events such as page faults, starting alone gives that many. */
#define START_UP_TIME (100 * MILLISECOND)
#define NAME_INTERVAL 128

/* A file that holds an interpreter. */
struct known_binary {
    struct interpreter interpreter;
    uint64_t code_offset, code_address, code_size; /* of its executable segment */
    const char *path;
};

/* What one process runs since some time. Readers share it, so it is replaced rather
 * than changed. */
struct program {
    unsigned references; /* under the table's lock */
    uint64_t since;
    const struct known_binary *binary; /* NULL if it is no interpreter */
    uint64_t bias;

    pthread_mutex_t lock;
    struct script_process *process;
    struct idmap threads;
    unsigned confused_samples;
    bool has_given_frames, is_given_up;
};

struct runtimes {
    struct binaries *binaries;
    struct script_functions functions;
    bool has_seen_one; /* atomic */

    pthread_mutex_t lock;
    struct idmap known_binaries; /* by a hash of the identity */
    struct arena storage;
    struct idmap programs; /* by pid */
    size_t next_sweep;
    struct strtab notes;
};

static const struct known_binary no_interpreter;

struct runtimes *runtimes_create(struct binaries *binaries)
{
    struct runtimes *runtimes = NEW(struct runtimes);
    runtimes->binaries = binaries;
    pthread_mutex_init(&runtimes->lock, NULL);
    pthread_mutex_init(&runtimes->functions.lock, NULL);
    return runtimes;
}

static void destroy_thread(struct script_thread *thread)
{
    if (thread)
        VEC_FREE(&thread->plan);
    free(thread);
}

static void release_locked(struct program *program)
{
    if (!program || --program->references)
        return;
    IDMAP_FOR (entry, &program->threads)
        destroy_thread(entry->pointer);
    idmap_deinit(&program->threads);
    script_process_destroy(program->process);
    pthread_mutex_destroy(&program->lock);
    free(program);
}

void runtimes_destroy(struct runtimes *runtimes)
{
    if (!runtimes)
        return;
    IDMAP_FOR (entry, &runtimes->programs)
        release_locked(entry->pointer);
    idmap_deinit(&runtimes->programs);
    idmap_deinit(&runtimes->known_binaries);
    arena_deinit(&runtimes->storage);
    strtab_deinit(&runtimes->notes);
    script_functions_deinit(&runtimes->functions);
    pthread_mutex_destroy(&runtimes->functions.lock);
    pthread_mutex_destroy(&runtimes->lock);
    free(runtimes);
}

/* A process outlives its leader's exit, so the ended ones are found by asking, now and then. */
static void sweep(struct runtimes *runtimes)
{
    AUTO_VEC u32_vec ended = {0};
    IDMAP_FOR (entry, &runtimes->programs)
        if (kill((pid_t)entry->key, 0) && errno == ESRCH)
            VEC_PUSH(&ended, (uint32_t)entry->key);
    VEC_FOR (pid, &ended) {
        release_locked(idmap_get_pointer(&runtimes->programs, *pid));
        idmap_remove(&runtimes->programs, *pid);
    }
    runtimes->next_sweep = 2 * runtimes->programs.count + 32;
}

static void set_program(struct runtimes *runtimes, const struct event *event,
                        const struct known_binary *binary, uint64_t bias)
{
    struct program *old = idmap_get_pointer(&runtimes->programs, event->pid);
    if (old && old->since > event->time)
        return;
    release_locked(old);
    struct program *program = NEW(struct program);
    *program =
        (struct program){.references = 1, .since = event->time, .binary = binary, .bias = bias};
    pthread_mutex_init(&program->lock, NULL);
    idmap_put_pointer(&runtimes->programs, event->pid, program);
    if (runtimes->programs.count > runtimes->next_sweep)
        sweep(runtimes);
}

static struct known_binary examine(struct binaries *binaries, const struct map_event *map)
{
    struct known_binary binary = {.path = map->path};
    AUTO_CLOSE int fd = binaries_copy_file(binaries, &map->identity);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    struct elf_file *file = NULL;
    error_destroy(elf_file_open(path, &file));
    if (!file)
        return binary;
    binary.interpreter = interpreter_in(file);
    VEC_FOR (segment, &file->segments) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (!binary.code_size) {
            binary.code_offset = segment->p_offset;
            binary.code_address = segment->p_vaddr;
        }
        binary.code_size = segment->p_vaddr + segment->p_memsz - binary.code_address;
    }
    elf_file_destroy(file);
    return binary;
}

static void notice_mapping(struct runtimes *runtimes, const struct event *event)
{
    const struct map_event *map = &event->map;
    const struct file_identity *identity = &map->identity;
    const uint64_t key = hash_mix(
        hash_mix(hash_bytes(identity->build_id.bytes, identity->build_id.size), identity->size),
        identity->mtime);
    const struct known_binary *binary = idmap_get_pointer(&runtimes->known_binaries, key);
    if (!binary) {
        /* Readers must not wait for the disk. */
        pthread_mutex_unlock(&runtimes->lock);
        const struct known_binary found = examine(runtimes->binaries, map);
        pthread_mutex_lock(&runtimes->lock);
        binary = found.interpreter.kind ? arena_copy(&runtimes->storage, &found, sizeof found)
                                        : &no_interpreter;
        idmap_put_pointer(&runtimes->known_binaries, key, binary);
    }
    if (!binary->interpreter.kind ||
        binary->code_offset - map->file_offset >= map->end - map->start)
        return;
    const uint64_t bias =
        map->start + (binary->code_offset - map->file_offset) - binary->code_address;
    const struct program *old = idmap_get_pointer(&runtimes->programs, event->pid);
    if (!old || old->binary != binary || old->bias != bias || old->since < event->time)
        set_program(runtimes, event, binary, bias);
    __atomic_store_n(&runtimes->has_seen_one, true, __ATOMIC_RELAXED);
}

/* Returns it locked, or NULL if the process runs no interpreter. */
static struct program *acquire(struct runtimes *runtimes, uint32_t pid)
{
    if (!runtimes || !__atomic_load_n(&runtimes->has_seen_one, __ATOMIC_RELAXED))
        return NULL;
    pthread_mutex_lock(&runtimes->lock);
    struct program *program = idmap_get_pointer(&runtimes->programs, pid);
    program = program && program->binary ? program : NULL;
    if (program)
        program->references++;
    pthread_mutex_unlock(&runtimes->lock);
    if (program)
        pthread_mutex_lock(&program->lock);
    return program;
}

static void release(struct runtimes *runtimes, struct program *program)
{
    pthread_mutex_unlock(&program->lock);
    pthread_mutex_lock(&runtimes->lock);
    release_locked(program);
    pthread_mutex_unlock(&runtimes->lock);
}

static void forget_thread(struct runtimes *runtimes, const struct event *event)
{
    struct program *program = acquire(runtimes, event->pid);
    if (!program)
        return;
    destroy_thread(idmap_get_pointer(&program->threads, event->tid));
    idmap_remove(&program->threads, event->tid);
    release(runtimes, program);
}

void runtimes_notice(struct runtimes *runtimes, const struct event *event)
{
    if (event->kind == EVENT_EXIT)
        forget_thread(runtimes, event);
    if (event->kind != EVENT_MAP && event->kind != EVENT_EXEC && event->kind != EVENT_THREAD)
        return;
    pthread_mutex_lock(&runtimes->lock);
    if (event->kind == EVENT_MAP && event->map.identity.size) {
        notice_mapping(runtimes, event);
    } else if (event->kind == EVENT_EXEC) {
        set_program(runtimes, event, NULL, 0);
    } else if (event->kind == EVENT_THREAD && event->parent.pid &&
               event->parent.pid != event->pid) {
        const struct program *parent = idmap_get_pointer(&runtimes->programs, event->parent.pid);
        set_program(runtimes, event, parent ? parent->binary : NULL, parent ? parent->bias : 0);
    }
    pthread_mutex_unlock(&runtimes->lock);
}

void script_reader_deinit(struct script_reader *reader)
{
    script_walk_deinit(&reader->walk);
}

struct stack_hole script_reader_hole(struct script_reader *reader, const struct event *sample)
{
    struct program *program = acquire(reader->queue->runtimes, sample->pid);
    if (!program)
        return (struct stack_hole){0};
    const struct script_thread *thread = idmap_get_pointer(&program->threads, sample->tid);
    const struct stack_hole hole = thread ? thread->values : (struct stack_hole){0};
    release(reader->queue->runtimes, program);
    return hole;
}

static const struct script_ops *ops_of(const struct known_binary *binary)
{
    return binary->interpreter.kind == INTERPRETER_PYTHON ? &python_ops : &ruby_ops;
}

static void give_up(struct script_reader *reader, struct program *program, uint64_t time,
                    const char *reason)
{
    const struct interpreter *interpreter = &program->binary->interpreter;
    AUTO_BUF struct buf note = {0};
    buf_add_text(&note, ops_of(program->binary)->language);
    if (interpreter->major)
        buf_printf(&note, " %u.%u", interpreter->major, interpreter->minor);
    buf_printf(&note, " in %s shows native frames only: %s", program->binary->path, reason);
    program->is_given_up = true;

    struct runtimes *runtimes = reader->queue->runtimes;
    pthread_mutex_lock(&runtimes->lock);
    const bool is_news = strtab_add(&runtimes->notes, buf_text(&note));
    pthread_mutex_unlock(&runtimes->lock);
    if (is_news)
        event_queue_push(reader->queue,
                         &(struct event){.kind = EVENT_NOTE, .time = time, .text = buf_text(&note)},
                         NULL);
}

static bool create_process(struct program *program)
{
    const struct known_binary *binary = program->binary;
    struct script_process *process = ops_of(binary)->create(&binary->interpreter);
    if (!process)
        return false;
    process->binary = binary->interpreter;
    process->bias = program->bias;
    process->code_start = program->bias + binary->code_address;
    process->code_end = process->code_start + binary->code_size;
    program->process = process;
    return true;
}

static struct script_thread *thread_of(struct program *program, uint32_t tid)
{
    struct script_thread *thread = idmap_get_pointer(&program->threads, tid);
    if (!thread) {
        struct thread_status status;
        thread = NEW(struct script_thread);
        thread->inner_tid = procfs_status(tid, &status) ? status.inner_tid : tid;
        idmap_put_pointer(&program->threads, tid, thread);
    }
    return thread;
}

static void send_thread_name(struct script_reader *reader, const struct event *sample)
{
    struct script_walk *walk = &reader->walk;
    const uint64_t hash = hash_bytes(walk->thread_name.bytes, walk->thread_name.size);
    if (!walk->thread_name.size || hash == walk->thread->name_hash)
        return;
    walk->thread->name_hash = hash;
    event_queue_push(reader->queue,
                     &(struct event){.kind = EVENT_NAME,
                                     .pid = sample->pid,
                                     .tid = sample->tid,
                                     .time = sample->time,
                                     .text = buf_text(&walk->thread_name)},
                     NULL);
}

static void read_frames(struct script_reader *reader, struct program *program, struct event *event)
{
    struct script_walk *walk = &reader->walk;
    walk->process = program->process;
    walk->thread = thread_of(program, event->tid);
    walk->functions = &reader->queue->runtimes->functions;
    walk->event = event;
    /* Threads are named early in life, if ever. */
    const uint64_t count = walk->thread->samples_with_frames;
    walk->wants_thread_name = (count & (count - 1)) == 0 || count % NAME_INTERVAL == 0;

    if (!script_walk_run(walk, ops_of(program->binary)) && !program->has_given_frames) {
        if (walk->remote.denied)
            give_up(
                reader, program, event->time,
                "reading its memory needs ptrace permission; launch it from sprof, or use sudo");
        else if (++program->confused_samples >= MAX_CONFUSED_SAMPLES &&
                 excess(event->time, program->since) > START_UP_TIME)
            give_up(reader, program, event->time,
                    "this build lays its memory out in an unknown way");
    }
    if (!walk->frames.count)
        return;
    program->has_given_frames = true;
    walk->thread->samples_with_frames++;
    send_thread_name(reader, event);
    event->sample.flags |= walk->is_cut ? SAMPLE_SCRIPT_CUT : 0;
    event->sample.scripts[event->sample.script_count++] =
        (struct script_stack){walk->frames.count, walk->frames.items};
}

bool script_reader_complete(struct script_reader *reader, struct event *sample)
{
    struct program *program = acquire(reader->queue->runtimes, sample->pid);
    if (!program)
        return false;
    if (!program->is_given_up && !program->process && !create_process(program))
        give_up(reader, program, sample->time,
                program->binary->interpreter.is_preview ? "sprof reads no alpha or beta version"
                                                        : "sprof does not know this version");
    const bool is_readable = !program->is_given_up;
    if (is_readable)
        read_frames(reader, program, sample);
    release(reader->queue->runtimes, program);
    return is_readable;
}

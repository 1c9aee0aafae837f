#include "record/runtime/runtimes.h"

#include <errno.h>
#include <signal.h>

#include "format/base/file.h"

/* Beyond this many in one process, the one that was mapped first and never ran makes room. */
#define MAX_LOADED_RUNTIMES 16

/* A file that holds some runtimes, or leaf rules. */
struct known_binary {
    size_t count;
    struct runtime_image images[RUNTIME_COUNT];
    const struct leaf_rules *leaf_rules;
    uint64_t code_offset, code_address, code_size; /* of its executable segments */
    char *path;
    unsigned users; /* atomic; it rises from 0 only under the table's lock */
};

/* A program's lock is never taken while the table's is held, since a reader may keep it long. */
struct runtimes {
    struct binaries *binaries;
    struct script_functions functions;
    struct leaf_frames leaf_frames;
    struct label_limits label_limits;
    bool has_seen_one; /* atomic */

    pthread_mutex_t lock;
    struct idmap known_binaries; /* by a hash of the identity */
    struct arena storage;        /* of leaf rules, which stay */
    struct idmap programs;       /* by pid, of the processes that have runtimes */
    struct idmap start_times;    /* by pid: when it was last forked, or called exec */
    size_t next_sweep;
    struct strtab notes;
};

static struct known_binary no_runtime;

struct runtimes *runtimes_create(struct binaries *binaries)
{
    struct runtimes *runtimes = NEW(struct runtimes);
    runtimes->binaries = binaries;
    pthread_mutex_init(&runtimes->lock, NULL);
    pthread_mutex_init(&runtimes->functions.lock, NULL);
    pthread_mutex_init(&runtimes->label_limits.lock, NULL);
    leaf_frames_init(&runtimes->leaf_frames);
    return runtimes;
}

static void destroy_thread(struct script_thread *thread)
{
    if (thread)
        VEC_FREE(&thread->plan);
    free(thread);
}

static struct known_binary *use(struct known_binary *binary)
{
    __atomic_add_fetch(&binary->users, 1, __ATOMIC_RELAXED);
    return binary;
}

static void stop_using(struct known_binary *const *binary)
{
    __atomic_sub_fetch(&(*binary)->users, 1, __ATOMIC_RELEASE);
}

static void destroy_binary(struct known_binary *binary)
{
    if (binary == &no_runtime)
        return;
    free(binary->path);
    free(binary);
}

static void unload(struct loaded_runtime *loaded)
{
    IDMAP_FOR (entry, &loaded->threads)
        destroy_thread(entry->pointer);
    idmap_deinit(&loaded->threads);
    script_process_destroy(loaded->process);
    VEC_FREE(&loaded->libraries);
    stop_using(&loaded->binary);
}

static void drop_reference(struct program *program)
{
    if (!program || --program->references)
        return;
    VEC_FOR (loaded, &program->runtimes)
        unload(loaded);
    VEC_FREE(&program->runtimes);
    pthread_mutex_destroy(&program->lock);
    free(program);
}

void runtimes_destroy(struct runtimes *runtimes)
{
    IDMAP_FOR (entry, &runtimes->programs)
        drop_reference(entry->pointer);
    idmap_deinit(&runtimes->programs);
    idmap_deinit(&runtimes->start_times);
    IDMAP_FOR (entry, &runtimes->known_binaries)
        destroy_binary(entry->pointer);
    idmap_deinit(&runtimes->known_binaries);
    leaf_frames_deinit(&runtimes->leaf_frames);
    label_limits_deinit(&runtimes->label_limits);
    pthread_mutex_destroy(&runtimes->label_limits.lock);
    arena_deinit(&runtimes->storage);
    strtab_deinit(&runtimes->notes);
    script_functions_deinit(&runtimes->functions);
    pthread_mutex_destroy(&runtimes->functions.lock);
    pthread_mutex_destroy(&runtimes->lock);
    free(runtimes);
}

static void forget_program(struct runtimes *runtimes, uint32_t pid)
{
    drop_reference(idmap_get_pointer(&runtimes->programs, pid));
    idmap_remove(&runtimes->programs, pid);
}

/* A process outlives its leader's exit, so the ended ones are found by asking, now and then. */
static void sweep(struct runtimes *runtimes)
{
    AUTO_VEC u32_vec ended = {0};
    IDMAP_FOR (entry, &runtimes->start_times)
        if (kill((pid_t)entry->key, 0) && errno == ESRCH)
            VEC_PUSH(&ended, (uint32_t)entry->key);
    VEC_FOR (pid, &ended) {
        forget_program(runtimes, *pid);
        idmap_remove(&runtimes->start_times, *pid);
    }
    runtimes->next_sweep = 2 * runtimes->start_times.count + 32;
}

static struct program *take_reference(struct runtimes *runtimes, uint32_t pid, bool creates)
{
    struct program *program = idmap_get_pointer(&runtimes->programs, pid);
    if (!program && creates) {
        program = NEW(struct program);
        program->references = 1;
        pthread_mutex_init(&program->lock, NULL);
        idmap_put_pointer(&runtimes->programs, pid, program);
        if (!idmap_get(&runtimes->start_times, pid))
            idmap_put(&runtimes->start_times, pid, 1);
        __atomic_store_n(&runtimes->has_seen_one, true, __ATOMIC_RELAXED);
    }
    if (program)
        program->references++;
    return program;
}

static struct program *acquire(struct runtimes *runtimes, uint32_t pid, bool creates)
{
    pthread_mutex_lock(&runtimes->lock);
    struct program *program = take_reference(runtimes, pid, creates);
    pthread_mutex_unlock(&runtimes->lock);
    if (program)
        pthread_mutex_lock(&program->lock);
    return program;
}

struct program *runtimes_acquire(struct runtimes *runtimes, uint32_t pid)
{
    return __atomic_load_n(&runtimes->has_seen_one, __ATOMIC_RELAXED)
               ? acquire(runtimes, pid, false)
               : NULL;
}

void runtimes_release(struct runtimes *runtimes, struct program *program)
{
    pthread_mutex_unlock(&program->lock);
    pthread_mutex_lock(&runtimes->lock);
    drop_reference(program);
    pthread_mutex_unlock(&runtimes->lock);
}

static size_t least_useful(const struct program *program)
{
    for (size_t i = 0; i < program->runtimes.count; i++)
        if (!program->runtimes.items[i].has_given_frames)
            return i;
    return 0;
}

static void unload_at(struct program *program, size_t index)
{
    unload(&program->runtimes.items[index]);
    VEC_SPLICE(&program->runtimes, index, 1, 0);
}

/* It takes the place of any other that lay at its addresses. */
static void load(struct program *program, struct loaded_runtime added)
{
    for (size_t i = program->runtimes.count; i-- > 0;) {
        const struct loaded_runtime *old = &program->runtimes.items[i];
        const bool is_same_file = old->binary == added.binary && old->bias == added.bias;
        const bool overlaps = old->code_start < added.code_end && added.code_start < old->code_end;
        if (overlaps && old->since > added.since)
            return;
        if (is_same_file ? old->image == added.image : overlaps)
            unload_at(program, i);
    }
    if (program->runtimes.count == MAX_LOADED_RUNTIMES)
        unload_at(program, least_useful(program));
    use(added.binary);
    VEC_PUSH(&program->runtimes, added);
}

static struct known_binary examine(struct runtimes *runtimes, const struct map_event *map)
{
    struct known_binary binary = {0};
    struct elf_file *file = binaries_open(runtimes->binaries, &map->identity);
    if (!file)
        return binary;
    binary.count = runtimes_in(file, binary.images);
    AUTO_VEC leaf_rule_vec rules = {0};
    leaf_rules_find(file, &rules);
    pthread_mutex_lock(&runtimes->lock);
    binary.leaf_rules = leaf_rules_keep(&rules, &runtimes->storage);
    pthread_mutex_unlock(&runtimes->lock);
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

/* The caller becomes one of its users. */
static struct known_binary *binary_of(struct runtimes *runtimes, const struct map_event *map)
{
    const uint64_t key = file_identity_hash(&map->identity);
    pthread_mutex_lock(&runtimes->lock);
    struct known_binary *binary = idmap_get_pointer(&runtimes->known_binaries, key);
    if (!binary) {
        pthread_mutex_unlock(&runtimes->lock);
        const struct known_binary found = examine(runtimes, map); /* readers must not wait */
        pthread_mutex_lock(&runtimes->lock);
        binary = idmap_get_pointer(&runtimes->known_binaries, key);
        if (!binary && (found.count || found.leaf_rules)) {
            binary = xcopy(&found, sizeof found);
            binary->path = xstrdup(map->path);
        }
        binary = binary ? binary : &no_runtime;
        idmap_put_pointer(&runtimes->known_binaries, key, binary);
    }
    use(binary);
    pthread_mutex_unlock(&runtimes->lock);
    return binary;
}

/* Events come in any order, so one may be about the program before the process's present one. */
static bool is_outdated(struct runtimes *runtimes, const struct event *event)
{
    pthread_mutex_lock(&runtimes->lock);
    const uint64_t started = idmap_get(&runtimes->start_times, event->pid);
    pthread_mutex_unlock(&runtimes->lock);
    return event->time < started;
}

static void outdate_libraries(struct runtimes *runtimes, uint32_t pid)
{
    struct program *program = runtimes_acquire(runtimes, pid);
    if (!program)
        return;
    VEC_FOR (loaded, &program->runtimes)
        loaded->knows_libraries = false;
    runtimes_release(runtimes, program);
}

static void notice_mapping(struct runtimes *runtimes, const struct event *event)
{
    const struct map_event *map = &event->map;
    CLEANUP(stop_using) struct known_binary *binary = binary_of(runtimes, map);
    const uint64_t distance = binary->code_offset - map->file_offset;
    const uint64_t bias = map->start + distance - binary->code_address;
    if (distance >= map->end - map->start)
        return;
    if (binary->leaf_rules)
        leaf_frames_place(&runtimes->leaf_frames, binary->leaf_rules, bias);
    if (!binary->count || is_outdated(runtimes, event))
        return;
    struct program *program = acquire(runtimes, event->pid, true);
    for (size_t i = 0; i < binary->count; i++)
        load(program,
             (struct loaded_runtime){.binary = binary,
                                     .image = &binary->images[i],
                                     .path = binary->path,
                                     .since = event->time,
                                     .bias = bias,
                                     .code_start = map->start + distance,
                                     .code_end = map->start + distance + binary->code_size});
    runtimes_release(runtimes, program);
}

/* A fork or an exec. The runtimes that were mapped after it may have been noticed first. */
static void notice_start(struct runtimes *runtimes, const struct event *event)
{
    pthread_mutex_lock(&runtimes->lock);
    if (runtimes->start_times.count >= runtimes->next_sweep)
        sweep(runtimes);
    idmap_put(&runtimes->start_times, event->pid, MAX(event->time, UINT64_C(1)));
    pthread_mutex_unlock(&runtimes->lock);
    struct program *program = runtimes_acquire(runtimes, event->pid);
    if (!program)
        return;
    for (size_t i = program->runtimes.count; i-- > 0;)
        if (program->runtimes.items[i].since <= event->time)
            unload_at(program, i);
    runtimes_release(runtimes, program);
}

static void inherit(struct runtimes *runtimes, const struct event *event)
{
    struct program *parent = runtimes_acquire(runtimes, event->parent.pid);
    if (!parent)
        return;
    AUTO_VEC VEC(struct loaded_runtime) copies = {0};
    VEC_FOR (each, &parent->runtimes)
        VEC_PUSH(&copies, {.binary = use(each->binary),
                           .image = each->image,
                           .path = each->path,
                           .since = event->time,
                           .bias = each->bias,
                           .code_start = each->code_start,
                           .code_end = each->code_end});
    runtimes_release(runtimes, parent);
    if (!copies.count)
        return;
    struct program *child = acquire(runtimes, event->pid, true);
    VEC_FOR (copy, &copies) {
        load(child, *copy);
        stop_using(&copy->binary);
    }
    runtimes_release(runtimes, child);
}

static void forget_thread(struct runtimes *runtimes, const struct event *event)
{
    struct program *program = runtimes_acquire(runtimes, event->pid);
    if (!program)
        return;
    VEC_FOR (loaded, &program->runtimes) {
        destroy_thread(idmap_get_pointer(&loaded->threads, event->tid));
        idmap_remove(&loaded->threads, event->tid);
    }
    runtimes_release(runtimes, program);
}

void runtimes_notice(struct runtimes *runtimes, const struct event *event)
{
    const bool is_fork =
        event->kind == EVENT_THREAD && event->parent.pid && event->parent.pid != event->pid;
    if (event->kind == EVENT_EXIT) {
        forget_thread(runtimes, event);
    } else if (event->kind == EVENT_MAP && event->map.identity.size) {
        outdate_libraries(runtimes, event->pid);
        notice_mapping(runtimes, event);
    } else if ((event->kind == EVENT_EXEC || is_fork) && !is_outdated(runtimes, event)) {
        notice_start(runtimes, event);
        if (is_fork)
            inherit(runtimes, event);
    }
}

size_t runtimes_binary_count(struct runtimes *runtimes)
{
    pthread_mutex_lock(&runtimes->lock);
    const size_t count = runtimes->known_binaries.count;
    pthread_mutex_unlock(&runtimes->lock);
    return count;
}

/* A file that the table of binaries knows would not be opened again, so its findings must stay. */
void runtimes_sweep(struct runtimes *runtimes)
{
    pthread_mutex_lock(&runtimes->lock);
    struct idmap old = runtimes->known_binaries;
    runtimes->known_binaries = (struct idmap){0};
    IDMAP_FOR (entry, &old) {
        struct known_binary *binary = entry->pointer;
        if (binaries_know(runtimes->binaries, entry->key) || binary->leaf_rules ||
            (binary->count && __atomic_load_n(&binary->users, __ATOMIC_ACQUIRE)))
            idmap_put_pointer(&runtimes->known_binaries, entry->key, binary);
        else
            destroy_binary(binary);
    }
    idmap_deinit(&old);
    pthread_mutex_unlock(&runtimes->lock);
}

struct script_functions *runtimes_functions(struct runtimes *runtimes)
{
    return &runtimes->functions;
}

struct leaf_frames *runtimes_leaf_frames(struct runtimes *runtimes)
{
    return &runtimes->leaf_frames;
}

struct label_limits *runtimes_label_limits(struct runtimes *runtimes)
{
    return &runtimes->label_limits;
}

bool runtimes_is_news(struct runtimes *runtimes, const char *note)
{
    pthread_mutex_lock(&runtimes->lock);
    const bool is_news = strtab_add(&runtimes->notes, note);
    pthread_mutex_unlock(&runtimes->lock);
    return is_news;
}

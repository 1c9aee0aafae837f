#include "record/runtime/task_reader.h"

#include "record/runtime/runtime_reader.h"

struct known_runtime {
    uint64_t since;                 /* tells it from one that the process has loaded before */
    struct script_process *process; /* NULL for an unknown version */
};

static void destroy_known(struct known_runtime *known)
{
    if (known)
        script_process_destroy(known->process);
    free(known);
}

void task_reader_deinit(struct task_reader *reader)
{
    IDMAP_FOR (entry, &reader->known)
        destroy_known(entry->pointer);
    idmap_deinit(&reader->known);
    task_list_deinit(&reader->list);
    script_walk_deinit(&reader->walk);
    VEC_FREE(&reader->thread.plan);
}

void task_reader_forget(struct task_reader *reader, uint32_t pid)
{
    for (uint32_t id = 0; id < RUNTIME_COUNT; id++) {
        destroy_known(idmap_get_pointer(&reader->known, idmap_pair(pid, id)));
        idmap_remove(&reader->known, idmap_pair(pid, id));
    }
}

static bool may_have_tasks(const struct task_reader *reader, const struct loaded_runtime *loaded)
{
    const struct runtime_ops *ops = runtime_ops_for(loaded->image);
    return ops->list_tasks && !loaded->is_given_up && !loaded->image->obstacle &&
           (reader->reads_scripts || !ops->walk);
}

unsigned task_reader_runtimes(struct task_reader *reader, uint32_t pid)
{
    struct program *program = runtimes_acquire(reader->runtimes, pid);
    if (!program)
        return 0;
    unsigned found = 0;
    VEC_FOR (loaded, &program->runtimes)
        found |= may_have_tasks(reader, loaded) ? 1U << loaded->image->runtime->id : 0;
    runtimes_release(reader->runtimes, program);
    return found;
}

/* Of several copies of a runtime, the first that has been seen to run. */
static const struct loaded_runtime *choose(const struct task_reader *reader,
                                           const struct program *program, enum runtime_id id)
{
    const struct loaded_runtime *chosen = NULL;
    VEC_FOR (loaded, &program->runtimes)
        if (loaded->image->runtime->id == id && may_have_tasks(reader, loaded) &&
            (!chosen || loaded->has_given_frames > chosen->has_given_frames))
            chosen = loaded;
    return chosen;
}

static struct script_process *process_of(struct task_reader *reader, uint32_t pid,
                                         enum runtime_id id)
{
    struct program *program = runtimes_acquire(reader->runtimes, pid);
    if (!program)
        return NULL;
    const struct loaded_runtime *loaded = choose(reader, program, id);
    struct known_runtime *known = idmap_get_pointer(&reader->known, idmap_pair(pid, id));
    if (loaded && (!known || known->since != loaded->since ||
                   (known->process && known->process->bias != loaded->bias))) {
        destroy_known(known);
        known = NEW(struct known_runtime);
        *known = (struct known_runtime){loaded->since, runtime_create_process(loaded)};
        idmap_put_pointer(&reader->known, idmap_pair(pid, id), known);
    }
    runtimes_release(reader->runtimes, program);
    return loaded ? known->process : NULL;
}

bool task_reader_look(struct task_reader *reader, const struct event *moment,
                      enum runtime_id runtime)
{
    struct script_walk *walk = &reader->walk;
    task_list_deinit(&reader->list);
    walk->process = process_of(reader, moment->pid, runtime);
    if (!walk->process)
        return false;
    reader->thread.plan.count = 0;
    walk->thread = &reader->thread;
    walk->functions = runtimes_functions(reader->runtimes);
    walk->event = moment;
    walk->extras = reader->extras;
    walk->tasks = &reader->list;
    const bool made_sense =
        script_walk_run(walk, runtime_ops_for(&walk->process->binary)->list_tasks);
    reader->note = walk->note && runtimes_is_news(reader->runtimes, walk->note) ? walk->note : NULL;
    return made_sense;
}

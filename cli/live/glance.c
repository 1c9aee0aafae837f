#include "cli/live/glance.h"

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/pool.h"
#include "format/event/reader.h"
#include "record/poll/probe.h"
#include "record/proc/procfs.h"
#include "record/stream/encoder.h"
#include "record/target/family.h"
#include "report/resolve/resolver.h"

/* A thread that wants a CPU shows its stack only once it has had one. */
#define PATIENCE (500 * MILLISECOND)
/* For so long, a stack that was read while its thread ran on is passed over for a better. */
#define CHOOSINESS (50 * MILLISECOND)
#define DESCRIPTORS_PER_THREAD 4 /* and CPU */

struct glancer {
    struct event_sink events;
    struct chunk_sink relay;
    struct encoder encoder;
    struct resolver *resolver;
    uint64_t start_time, period;
    struct idmap unseen, seen; /* tids */
    struct idmap look_times;   /* by pid: that of the first look at its tasks */
};

static bool takes_sample(struct glancer *glancer, const struct event *event)
{
    const uint32_t flags = event->sample.flags;
    if (flags & SAMPLE_SUSPENDED) {
        if (!idmap_get(&glancer->look_times, event->pid))
            idmap_put(&glancer->look_times, event->pid, event->time);
        return event->time == idmap_get(&glancer->look_times, event->pid);
    }
    const bool is_poor = flags & (SAMPLE_SCRIPT_LATE | SAMPLE_CUT_MOVED | SAMPLE_JOINED);
    if (flags & (SAMPLE_REPEATS | SAMPLE_UNSAMPLED) || idmap_get(&glancer->seen, event->tid) ||
        (is_poor && event->time < glancer->start_time + CHOOSINESS))
        return false;
    idmap_put(&glancer->seen, event->tid, true);
    idmap_remove(&glancer->unseen, event->tid);
    return true;
}

static struct error *accept(struct event_sink *sink, const struct event *event)
{
    struct glancer *glancer = CONTAINER_OF(sink, struct glancer, events);
    if (event->kind == EVENT_EXIT)
        idmap_remove(&glancer->unseen, event->tid);
    if (event->kind != EVENT_SAMPLE)
        return encoder_add(&glancer->encoder, event);
    if (!takes_sample(glancer, event))
        return NULL;
    struct event single = *event;
    single.sample.weight = glancer->period;
    single.sample.changes = (struct stack_changes){0};
    return encoder_add(&glancer->encoder, &single);
}

/* A binary in a container can be reached only through its copy. */
static struct error *resolve_chunk(struct chunk_sink *sink, struct encoded_chunk *chunk,
                                   bool is_full __attribute__((unused)))
{
    struct glancer *glancer = CONTAINER_OF(sink, struct glancer, relay);
    store_copier_wait(&glancer->encoder.store_copier);
    return recording_read_relayed(&chunk->records, arch_native(), resolver_sink(glancer->resolver));
}

static uint64_t turns_on_cpu(uint32_t tid)
{
    AUTO_CLOSE int fd = procfs_open(tid, "schedstat");
    struct thread_clocks clocks;
    return probe_clocks(&(struct thread_probe){.tid = tid, .schedstat_fd = fd}, &clocks)
               ? clocks.slices
               : 0;
}

static void list_threads(const struct scope *scope, thread_report_vec *threads, u64_vec *turns)
{
    AUTO_VEC u32_vec pids = {0};
    CLEANUP(idmap_deinit) struct idmap listed = {0};
    struct thread_status status;
    VEC_FOR (pid, &scope->pids)
        if (procfs_status(*pid, &status))
            VEC_PUSH(&pids, status.pid);
    if (scope->inherit)
        family_add_descendants(&pids);
    VEC_FOR (pid, &pids) {
        AUTO_VEC u32_vec tids = {0};
        if (!idmap_get(&listed, *pid))
            procfs_threads(*pid, &tids);
        idmap_put(&listed, *pid, true);
        VEC_FOR (tid, &tids) {
            VEC_PUSH(turns, turns_on_cpu(*tid));
            const bool is_there = procfs_status(*tid, &status);
            VEC_PUSH(threads, {.pid = *pid, .tid = *tid, .state = is_there ? status.state : 'X'});
        }
    }
}

static bool goes_on(const struct glancer *glancer, enum session_state state, uint64_t patience)
{
    return (state == SESSION_RUNNING || state == SESSION_AT_MARK) && glancer->unseen.count &&
           clock_now() < glancer->start_time + patience;
}

static struct error *sample(struct glancer *glancer, struct session *session, uint64_t patience)
{
    TRY(session_start(session));
    glancer->start_time = clock_now();
    struct error *error = NULL;
    for (enum session_state state = SESSION_AT_MARK; !error && goes_on(glancer, state, patience);) {
        if (state == SESSION_AT_MARK)
            session_set_mark(session, clock_now());
        error = session_step(session, &state);
    }
    return error_first(error, session_stop(session, true));
}

/* Without patience, it gives up unless every thread has been seen. The profile has values if not.
 */
static struct error *attempt(const struct session_options *options, struct search search,
                             uint64_t patience, struct profile *profile,
                             const thread_report_vec *threads)
{
    struct glancer glancer = {.events.accept = accept,
                              .relay.take = resolve_chunk,
                              .period = SECOND / options->sampling.frequency};
    VEC_FOR (thread, threads)
        if (thread->state != 'Z' && thread->state != 'X')
            idmap_put(&glancer.unseen, thread->tid, true);
    glancer.resolver =
        resolver_create(profile, arch_native(), &(struct resolver_options){true, search, true});
    struct session *session = session_create(options, &glancer.events);
    encoder_init(&glancer.encoder, session_spaces(session), session_binaries(session),
                 &glancer.relay);
    struct error *error = sample(&glancer, session, patience);
    const bool is_done = !error && (patience || !glancer.unseen.count);
    if (is_done)
        error = encoder_flush(&glancer.encoder);
    if (is_done && !error)
        resolver_finish(glancer.resolver);
    resolver_destroy(glancer.resolver);
    encoder_deinit(&glancer.encoder);
    session_destroy(session);
    idmap_deinit(&glancer.unseen);
    idmap_deinit(&glancer.seen);
    idmap_deinit(&glancer.look_times);
    if (!is_done) {
        profile_deinit(profile);
        profile_init(profile, true);
    }
    return error;
}

static bool any_runs(const thread_report_vec *threads)
{
    VEC_FOR (thread, threads)
        if (thread->state == 'R')
            return true;
    return false;
}

/* Where no thread runs, one round of polling shows all, and setting up perf_event would be wasted.
 */
struct error *glance(const struct session_options *options, struct search search,
                     struct profile *profile, thread_report_vec *threads)
{
    AUTO_VEC u64_vec turns = {0};
    list_threads(&options->scope, threads, &turns);
    raise_descriptor_limit();
    reserve_descriptors(DESCRIPTORS_PER_THREAD * threads->count * usable_cpu_count());
    search.prefers_copies = true;
    struct session_options polling = *options;
    polling.sampler = SAMPLER_PTRACE;
    if (options->sampler != SAMPLER_PERF && !any_runs(threads))
        error_destroy(attempt(&polling, search, 0, profile, threads));
    if (!profile->value_count)
        TRY(attempt(options, search, PATIENCE, profile, threads));
    for (size_t i = 0; i < threads->count; i++)
        threads->items[i].stood_still = threads->items[i].state != 'R' && turns.items[i] &&
                                        turns_on_cpu(threads->items[i].tid) == turns.items[i];
    return NULL;
}

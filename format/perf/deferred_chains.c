#include "format/perf/deferred_chains.h"

#include "format/base/vec.h"

struct deferring_thread {
    VEC(struct kept_record *) waiting;
    struct kept_record *chain; /* the last: a sample may yet come before the thread has returned */
};

static void thread_destroy(struct deferring_thread *thread)
{
    VEC_FOR (sample, &thread->waiting)
        free(*sample);
    VEC_FREE(&thread->waiting);
    free(thread->chain);
    free(thread);
}

void deferred_chains_deinit(struct deferred_chains *chains)
{
    IDMAP_FOR (entry, &chains->threads)
        thread_destroy(entry->pointer);
    idmap_deinit(&chains->threads);
}

static struct error *send_waiting(const struct deferred_chains *chains,
                                  struct deferring_thread *thread)
{
    struct error *error = NULL;
    const struct ring_record *chain = thread->chain ? &thread->chain->record : NULL;
    VEC_FOR (kept, &thread->waiting) {
        struct ring_record *sample = &(*kept)->record;
        if (chain && chain->cookie == sample->cookie && chain->user_pc) {
            sample->lacks_user_chain = false;
            sample->user_pc = chain->user_pc;
            sample->event.sample.user_chain = chain->event.sample.user_chain;
        }
        error = error ? error : chains->sink->accept(chains->sink, sample, (*kept)->stream);
        free(*kept);
    }
    thread->waiting.count = 0;
    return error;
}

static struct error *take_with_cookie(struct deferred_chains *chains, struct kept_record *kept)
{
    const struct ring_record *record = &kept->record;
    struct deferring_thread *thread = idmap_get_pointer(&chains->threads, record->event.tid);
    if (!thread) {
        thread = NEW(struct deferring_thread);
        idmap_put_pointer(&chains->threads, record->event.tid, thread);
    }
    const bool is_new_visit =
        thread->waiting.count && VEC_LAST(&thread->waiting)->record.cookie != record->cookie;
    struct error *error = is_new_visit ? send_waiting(chains, thread) : NULL;
    if (record->kind == PERF_USER_CHAIN) {
        free(thread->chain);
        thread->chain = kept;
    } else {
        VEC_PUSH(&thread->waiting, kept);
    }
    const bool has_chain = thread->chain && thread->chain->record.cookie == record->cookie;
    return !error && has_chain ? send_waiting(chains, thread) : error;
}

struct error *deferred_chains_take(struct deferred_chains *chains, struct kept_record *kept)
{
    if (kept->record.cookie)
        return take_with_cookie(chains, kept);
    AUTO_FREE struct kept_record *owned = kept;
    const struct event *event = &owned->record.event;
    struct deferring_thread *thread = idmap_get_pointer(&chains->threads, event->tid);
    /* After an exec, the chain that comes is the new program's. */
    const bool is_last = event->kind == EVENT_EXIT || event->kind == EVENT_EXEC;
    if (thread && (is_last || event->kind == EVENT_SAMPLE))
        TRY(send_waiting(chains, thread));
    if (thread && is_last) {
        idmap_remove(&chains->threads, event->tid);
        thread_destroy(thread);
    }
    return owned->record.kind == PERF_USER_CHAIN
               ? NULL
               : chains->sink->accept(chains->sink, &owned->record, owned->stream);
}

struct error *deferred_chains_finish(struct deferred_chains *chains)
{
    IDMAP_FOR (entry, &chains->threads)
        TRY(send_waiting(chains, entry->pointer));
    return NULL;
}

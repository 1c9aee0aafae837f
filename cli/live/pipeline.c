#include "cli/live/pipeline.h"

#include "cli/output/last_resort.h"
#include "cli/output/messages.h"
#include "format/base/clock.h"
#include "format/event/reader.h"
#include "format/profile/service_labels.h"
#include "record/stream/encoder.h"
#include "report/resolve/resolver.h"

/* A short-lived program's files should still be there when the resolver wants them. */
#define RELAY_INTERVAL SECOND
/* When the resolver is this far behind, samples are dropped, and count as lost. */
#define MAX_BACKLOG (64 * MIB)

/* Windows that are overdue by less are still cut, one by one. */
#define SUSPENSION (5 * SECOND)

/* Some records, or the end of a window. */
struct parcel {
    struct job job;
    struct pipeline *pipeline;
    struct buf records;
    uint64_t cut_time, cut_unix_time;
};

struct pipeline {
    struct pipeline_options options;
    struct session *session;
    struct event_sink events;
    struct attribute_list joined;
    struct encoder encoder;
    struct chunk_sink relay;
    bool drops_samples; /* it changes only between chunks */
    uint64_t dropped_samples;
    struct pool *pool; /* of one thread, so that parcels are taken in order */
    size_t backlog;    /* atomic */
    struct download_status downloads;

    /* The resolver's thread's. */
    struct resolver *resolver;
    struct profile *window;
};

static void resolve_parcel(struct job *job)
{
    struct parcel *parcel = CONTAINER_OF(job, struct parcel, job);
    struct pipeline *pipeline = parcel->pipeline;
    /* A binary in a container can be reached only through its copy. */
    store_copier_wait(&pipeline->encoder.store_copier);
    error_destroy(
        recording_read_relayed(&parcel->records, arch_native(), resolver_sink(pipeline->resolver)));
    if (parcel->cut_time) {
        struct profile *done = pipeline->window;
        pipeline->window = profile_create(true);
        resolver_cut(pipeline->resolver, parcel->cut_time, pipeline->window);
        pipeline->window->origin.unix_time = parcel->cut_unix_time;
        if (scope_spans_services(&pipeline->options.session->scope))
            profile_label_services(done);
        pipeline->options.sink->take(pipeline->options.sink, done);
    }
    __atomic_sub_fetch(&pipeline->backlog, parcel->records.size, __ATOMIC_RELAXED);
    buf_deinit(&parcel->records);
    free(parcel);
}

static void send_parcel(struct pipeline *pipeline, struct parcel contents)
{
    struct parcel *parcel = xcopy(&contents, sizeof contents);
    parcel->job.run = resolve_parcel;
    parcel->pipeline = pipeline;
    const size_t backlog =
        __atomic_add_fetch(&pipeline->backlog, contents.records.size, __ATOMIC_RELAXED);
    pipeline->drops_samples = backlog > MAX_BACKLOG;
    pool_submit(pipeline->pool, &parcel->job);
}

static struct error *relay_chunk(struct chunk_sink *sink, struct encoded_chunk *chunk,
                                 bool is_full __attribute__((unused)))
{
    send_parcel(CONTAINER_OF(sink, struct pipeline, relay),
                (struct parcel){.records = chunk->records});
    chunk->records = (struct buf){0};
    return NULL;
}

static struct error *accept(struct event_sink *sink, const struct event *event)
{
    struct pipeline *pipeline = CONTAINER_OF(sink, struct pipeline, events);
    if (event->kind == EVENT_SAMPLE && pipeline->drops_samples) {
        pipeline->dropped_samples++;
        return NULL;
    }
    struct event amended = *event;
    const struct attribute_set *labels = pipeline->options.attributes;
    if (event->kind == EVENT_SAMPLE && labels && event->sample.attributes) {
        attribute_list_clear(&pipeline->joined);
        attribute_list_add_set(&pipeline->joined, labels);
        attribute_list_add_set(&pipeline->joined, event->sample.attributes);
        labels = attribute_list_set(&pipeline->joined);
    }
    if (event->kind == EVENT_SAMPLE && labels)
        amended.sample.attributes = labels;
    else if (event->kind == EVENT_TOTALS)
        amended.totals.values[TOTAL_LOST_SAMPLES] += pipeline->dropped_samples;
    return encoder_add(&pipeline->encoder, &amended);
}

struct error *pipeline_start(const struct pipeline_options *options, struct pipeline **pipeline)
{
    struct pipeline *created = *pipeline = NEW(struct pipeline);
    created->options = *options;
    created->options.search.downloads = &created->downloads;
    created->options.search.prefers_copies = true;
    created->relay.take = relay_chunk;
    created->pool = pool_create(1);
    created->window = profile_create(true);
    created->resolver =
        resolver_create(created->window, arch_native(),
                        &(struct resolver_options){true, created->options.search, true});
    created->events.accept = accept;
    created->session = session_create(options->session, &created->events);
    encoder_init(&created->encoder, session_spaces(created->session),
                 session_binaries(created->session), &created->relay);
    /* Whoever has the terminal must give it back at once. */
    if (options->session->scope.command_streams != STREAMS_OFF_TERMINAL)
        last_resort_set_session(created->session);
    return session_start(created->session);
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    last_resort_set_session(NULL);
    pool_destroy(pipeline->pool);
    resolver_destroy(pipeline->resolver);
    profile_destroy(pipeline->window);
    attribute_list_deinit(&pipeline->joined);
    encoder_deinit(&pipeline->encoder);
    session_destroy(pipeline->session);
    free(pipeline);
}

struct session *pipeline_session(struct pipeline *pipeline)
{
    return pipeline->session;
}

/*
 * The end of the window that begins at `start`. Windows are timed by the steady clock, so a step of
 * the wall clock only makes one of them up to half as long again, or half as short.
 */
static struct parcel next_cut(uint64_t start, uint64_t window, bool is_first)
{
    const uint64_t unix_start = clock_read(CLOCK_REALTIME) - (clock_now() - start);
    const uint64_t unix_end = ((unix_start + (is_first ? 0 : window / 2)) / window + 1) * window;
    return (struct parcel){.cut_time = start + (unix_end - unix_start), .cut_unix_time = unix_end};
}

static struct error *sample_until_over(struct pipeline *pipeline, enum session_state *state)
{
    struct session *session = pipeline_session(pipeline);
    session_allow_long_steps(session);
    struct parcel cut = next_cut(session_start_time(session), pipeline->options.window, true);
    for (uint64_t next_relay = 0; *state == SESSION_RUNNING || *state == SESSION_AT_MARK;) {
        session_set_mark(session, cut.cut_time);
        TRY(session_step(session, state));
        if (*state == SESSION_AT_MARK || clock_now() >= next_relay) {
            next_relay = clock_now() + RELAY_INTERVAL;
            TRY(encoder_flush(&pipeline->encoder));
            session_tidy(session);
        }
        if (*state == SESSION_AT_MARK) {
            send_parcel(pipeline, cut);
            cut = next_cut(cut.cut_time, pipeline->options.window, false);
            /* After a suspension, one long window stands for all that were missed. */
            if (cut.cut_time + MAX(pipeline->options.window, SUSPENSION) < clock_now())
                cut = next_cut(clock_now(), pipeline->options.window, true);
        }
    }
    return NULL;
}

struct error *pipeline_run(struct pipeline *pipeline, enum session_state *state)
{
    *state = SESSION_RUNNING;
    struct error *error = sample_until_over(pipeline, state);
    const uint64_t end = clock_now();
    error = error_first(error, session_stop(pipeline_session(pipeline), true));
    error = error_first(error, encoder_flush(&pipeline->encoder));
    send_parcel(pipeline, (struct parcel){.cut_time = end});
    if (*state == SESSION_INTERRUPTED)
        __atomic_store_n(&pipeline->downloads.skip, true, __ATOMIC_RELAXED);
    pool_wait_in_order(pipeline->pool);
    return error;
}

int pipeline_status(struct pipeline *pipeline, struct error *error)
{
    const bool failed = fail(error, EXIT_FAILURE);
    const int status = pipeline ? session_command_status(pipeline_session(pipeline)) : 0;
    return failed && !status ? EXIT_FAILURE : status;
}

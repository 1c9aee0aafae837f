#include "record/recorder.h"

#include "format/base/clock.h"

/* With the time that events wait to be sorted, a killed recorder loses less than a second. */
#define FLUSH_INTERVAL (750 * MILLISECOND)

/* What is kept free under a size limit: for the last symbols and totals, and for the very end. */
#define CLOSING_ROOM (2 * KIB)
#define END_ROOM 64
#define MAX_NOTES 8

static struct error *flush_and_wait(struct recorder *recorder)
{
    TRY(chunker_flush(&recorder->encoder.chunker));
    return writer_wait(&recorder->writer);
}

/*
 * A chunk's compressed size is known only when it ends, and is at most about its raw size. So near
 * the limit, a chunk is ended as soon as its raw size might not fit.
 */
static struct error *respect_limit(struct recorder *recorder, const struct event *event)
{
    struct writer *writer = &recorder->writer;
    if (event->kind == EVENT_END) {
        TRY(flush_and_wait(recorder));
        writer->size_limit = recorder->max_size;
    } else if (!recorder->full && writer->bytes_written +
                                          recorder->encoder.chunker.pending.records.size +
                                          2 * CLOSING_ROOM >
                                      recorder->max_size) {
        TRY(flush_and_wait(recorder));
        recorder->full = writer->bytes_written + 3 * CLOSING_ROOM > recorder->max_size;
    }
    return NULL;
}

static struct error *accept(struct event_sink *sink, const struct event *event)
{
    struct recorder *recorder = CONTAINER_OF(sink, struct recorder, sink);
    if (recorder->max_size)
        TRY(respect_limit(recorder, event));
    if (recorder->full && event->kind != EVENT_KERNEL_SYMBOL && event->kind != EVENT_TOTALS &&
        event->kind != EVENT_END)
        return NULL;
    if (event->kind == EVENT_TOTALS) {
        recorder->totals = event->totals;
    } else if (event->kind == EVENT_NOTE && strtab_count(&recorder->notes) <= MAX_NOTES) {
        strtab_intern(&recorder->notes, event->text);
    } else if (event->kind == EVENT_START) {
        recorder->flags = event->start.flags;
        recorder->start_time = event->time;
    } else if (event->kind == EVENT_END) {
        recorder->wall_time =
            excess(event->time - recorder->start_time, recorder->totals.values[TOTAL_PAUSED_TIME]);
    }
    return encoder_add(&recorder->encoder, event);
}

void recorder_init(struct recorder *recorder, const struct session_options *options,
                   uint64_t max_size)
{
    *recorder = (struct recorder){.sink.accept = accept, .file.out.fd = -1, .max_size = max_size};
    recorder->session = session_create(options, &recorder->sink);
    encoder_init(&recorder->encoder, session_spaces(recorder->session),
                 session_binaries(recorder->session), &recorder->writer.sink);
}

void recorder_deinit(struct recorder *recorder)
{
    encoder_deinit(&recorder->encoder);
    strtab_deinit(&recorder->notes);
    error_destroy(recorder->store_problem);
    session_destroy(recorder->session);
    writer_deinit(&recorder->writer);
    recording_file_close(&recorder->file);
}

struct error *recorder_start(struct recorder *recorder, const char *path)
{
    TRY(recording_file_open(&recorder->file, path));
    writer_init(&recorder->writer, recorder->file.out.fd, arch_native());
    if (recorder->max_size)
        recorder->writer.size_limit = recorder->max_size - END_ROOM;
    return session_start(recorder->session);
}

/* Call it when nothing is being written. */
static struct error *check_file(struct recorder *recorder)
{
    /* A write that failed may have left a part of its chunk. */
    if (recorder->writer.leaving.write_error ||
        recording_file_is_intact(&recorder->file, recorder->writer.bytes_written))
        return NULL;
    recorder->is_spoilt = true;
    return error_new("another program has written over %s, so the recording is lost; -o names "
                     "another file",
                     recorder->file.out.path);
}

static struct error *record_until_over(struct recorder *recorder, enum session_state *state)
{
    TRY(recording_file_publish(&recorder->file));
    /* The first flush is early, so that a file is soon valid and a full disk soon known. */
    for (uint64_t next_flush = 0; *state == SESSION_RUNNING;) {
        TRY(session_step(recorder->session, state));
        if (*state == SESSION_RUNNING && recorder->full)
            *state = SESSION_SIZE_REACHED;
        if (*state == SESSION_RUNNING && clock_now() >= next_flush) {
            next_flush = clock_now() + FLUSH_INTERVAL;
            TRY(encoder_flush(&recorder->encoder));
            session_tidy(recorder->session);
            TRY(writer_wait(&recorder->writer));
            TRY(check_file(recorder));
        }
    }
    return NULL;
}

struct error *recorder_run(struct recorder *recorder, enum session_state *state)
{
    *state = SESSION_RUNNING;
    struct error *error = record_until_over(recorder, state);
    error = error_first(error, session_stop(recorder->session, !error));
    error = error_first(error, flush_and_wait(recorder));
    recording_file_finish(&recorder->file);
    recorder->store_problem = store_copier_finish(&recorder->encoder.store_copier);
    return error;
}

struct error *recorder_secure(struct recorder *recorder, bool *was_displaced)
{
    *was_displaced = false;
    if (recorder->is_spoilt || !recorder->writer.bytes_written)
        return NULL;
    TRY(check_file(recorder));
    return recording_file_put_back(&recorder->file, was_displaced);
}

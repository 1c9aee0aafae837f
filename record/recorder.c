#include "record/recorder.h"

#include "format/base/clock.h"

/* With the time that events wait to be sorted, a killed recorder loses less than a second. */
#define FLUSH_INTERVAL (750 * MILLISECOND)

/* What is kept free under a size limit: for the last symbols and totals, and for the very end. */
#define CLOSING_ROOM (2 * KIB)
#define END_ROOM 64
#define MAX_NOTES 8

/* Those of processes that have ended are forgotten when there may be this many. */
#define SPARE_MODULES 1024

static bool is_code(struct code_filter *filter, uint64_t address)
{
    struct recorder *recorder = CONTAINER_OF(filter, struct recorder, filter);
    const struct mapping *mapping = maps_find(recorder->sampled_maps, address);
    if (mapping)
        store_copier_touch(&recorder->store_copier, recorder->binaries, mapping->module);
    return mapping != NULL;
}

/* Compressing can only help, so the chunk is ended when its raw size might reach the limit. */
static struct error *respect_limit(struct recorder *recorder, const struct event *event)
{
    struct writer *writer = &recorder->writer;
    if (event->kind == EVENT_END) {
        TRY(writer_flush(writer));
        writer->size_limit = recorder->max_size;
    } else if (!recorder->full &&
               writer->bytes_written + writer->chunk.records.size + 2 * CLOSING_ROOM >
                   recorder->max_size) {
        TRY(writer_flush(writer));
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
    if (event->kind == EVENT_SAMPLE && recorder->drops_samples) {
        recorder->dropped_samples++;
        return NULL;
    }
    if (event->kind == EVENT_SAMPLE) {
        struct address_space *space =
            address_space_of(session_spaces(recorder->session), event->pid);
        recorder->sampled_maps = &space->maps;
        recorder->filter.generation = space->generation;
    } else if (event->kind == EVENT_TOTALS) {
        struct event amended = *event;
        amended.totals.values[TOTAL_LOST_SAMPLES] += recorder->dropped_samples;
        recorder->totals = amended.totals;
        return writer_add(&recorder->writer, &amended, NULL);
    } else if (event->kind == EVENT_NOTE && strtab_count(&recorder->notes) <= MAX_NOTES) {
        strtab_intern(&recorder->notes, event->text);
    } else if (event->kind == EVENT_START) {
        recorder->flags = event->start.flags;
        recorder->start_time = event->time;
    } else if (event->kind == EVENT_END) {
        recorder->wall_time =
            excess(event->time - recorder->start_time, recorder->totals.values[TOTAL_PAUSED_TIME]);
    }
    return writer_add(&recorder->writer, event, &recorder->filter);
}

void recorder_init(struct recorder *recorder, const struct session_options *options,
                   uint64_t max_size)
{
    *recorder = (struct recorder){
        .sink.accept = accept, .filter.is_code = is_code, .file.fd = -1, .max_size = max_size};
    store_copier_init(&recorder->store_copier);
    recorder->session = session_create(options, &recorder->sink);
    recorder->binaries = session_binaries(recorder->session);
}

void recorder_deinit(struct recorder *recorder)
{
    store_copier_deinit(&recorder->store_copier);
    strtab_deinit(&recorder->notes);
    error_destroy(recorder->store_problem);
    session_destroy(recorder->session);
    writer_deinit(&recorder->writer);
    outfile_close(&recorder->file);
}

struct error *recorder_start(struct recorder *recorder, const char *path)
{
    TRY(outfile_open(&recorder->file, path, 0600));
    writer_init(&recorder->writer, recorder->file.fd, arch_native());
    if (recorder->max_size)
        recorder->writer.size_limit = recorder->max_size - END_ROOM;
    return session_start(recorder->session);
}

struct error *recorder_start_relayed(struct recorder *recorder, struct chunk_sink *relay)
{
    writer_init(&recorder->writer, -1, arch_native());
    recorder->writer.relay = relay;
    return session_start(recorder->session);
}

struct error *recorder_flush(struct recorder *recorder)
{
    struct address_spaces *spaces = session_spaces(recorder->session);
    if (address_spaces_size(spaces) > recorder->size_after_sweep * 2 + SPARE_MODULES &&
        store_copier_forget(&recorder->store_copier)) {
        address_spaces_sweep(spaces);
        recorder->size_after_sweep = address_spaces_size(spaces);
    }
    return writer_flush(&recorder->writer);
}

static struct error *record_until_over(struct recorder *recorder, enum session_state *state)
{
    TRY(outfile_commit(&recorder->file, true));
    /* The first flush is early, so that a file is soon valid and a full disk soon known. */
    for (uint64_t next_flush = 0; *state == SESSION_RUNNING;) {
        TRY(session_step(recorder->session, state));
        if (*state == SESSION_RUNNING && recorder->full)
            *state = SESSION_SIZE_REACHED;
        if (*state == SESSION_RUNNING && clock_now() >= next_flush) {
            next_flush = clock_now() + FLUSH_INTERVAL;
            TRY(recorder_flush(recorder));
        }
    }
    return NULL;
}

struct error *recorder_run(struct recorder *recorder, enum session_state *state)
{
    *state = SESSION_RUNNING;
    struct error *error = record_until_over(recorder, state);
    error = error_first(error, session_stop(recorder->session, !error));
    error = error_first(error, writer_flush(&recorder->writer));
    outfile_close(&recorder->file);
    recorder->store_problem = store_copier_finish(&recorder->store_copier);
    return error;
}

#include "report/load/perf_import.h"

#include "report/load/perf_choice.h"
#include "report/load/perf_host.h"

struct importer {
    struct perf_consumer consumer;
    struct event_sink *sink;
    struct perf_header header;
    struct perf_host host;
    const char *wanted;
    struct perf_choice choice;
    struct perf_summary summary;
    uint64_t first_time, last_time;
    bool started;
    struct totals totals;
};

static void importer_deinit(struct importer *importer)
{
    perf_host_deinit(&importer->host);
    perf_header_deinit(&importer->header);
    perf_choice_deinit(&importer->choice);
    VEC_FREE(&importer->summary.sample_counts);
}

/* A pipe has named all of its events by its first sample. There must be a stream. */
static const struct perf_choice *choice_of(struct importer *importer)
{
    if (!importer->choice.count)
        perf_choice_make(&importer->choice, &importer->header, importer->wanted);
    return &importer->choice;
}

static size_t source_of(struct perf_consumer *consumer, size_t stream)
{
    return perf_choice_source_of(choice_of(CONTAINER_OF(consumer, struct importer, consumer)),
                                 stream);
}

/* A lone event goes by its mean period, and so does a group whose leader samples for all. */
static struct source source_for(const struct perf_header *header, const struct chosen_event *event,
                                bool is_alone)
{
    const struct perf_stream *stream = &header->streams.items[event->streams.items[0]];
    const struct perf_event_attr *attributes = &stream->attributes;
    const bool is_clock = perf_stream_is_clock(stream);
    const bool has_period = !is_alone && !attributes->freq &&
                            attributes->sample_period <= INT64_MAX &&
                            !(attributes->sample_type & PERF_SAMPLE_READ);
    return (struct source){.kind = is_clock ? SOURCE_CLOCK : SOURCE_COUNTER,
                           .name = event->name,
                           .unit = is_clock ? UNIT_OF_TIME : UNIT_OF_EVENTS,
                           .frequency = attributes->freq ? attributes->sample_freq : 0,
                           .period = has_period ? attributes->sample_period : 0};
}

static struct error *start(struct importer *importer)
{
    const struct perf_header *header = &importer->header;
    if (header->machine && !arch_by_uname(header->machine))
        return error_new("this perf.data is from a CPU that this sprof does not know (%.40s)",
                         header->machine);
    const struct perf_choice *choice = choice_of(importer);
    const struct perf_stream *stream = &header->streams.items[choice->events[0].streams.items[0]];
    const struct perf_event_attr *attributes = &stream->attributes;
    const bool has_chains =
        (attributes->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) ==
        PERF_SAMPLE_CALLCHAIN;
    importer->started = true;
    struct source_list sources = {0};
    for (size_t i = 0; i < choice->count; i++)
        source_list_add(&sources, source_for(header, &choice->events[i], choice->count == 1));
    const struct event event = {
        .kind = EVENT_START,
        .time = importer->first_time,
        .start = {.arch = stream->layout.arch,
                  .sources = &sources,
                  .flags =
                      RECORDED_ELSEWHERE | (has_chains ? RECORDED_FRAME_POINTERS : 0) |
                      (attributes->exclude_kernel ? 0 : RECORDED_KERNEL) |
                      (attributes->sample_type & PERF_SAMPLE_TIME ? 0 : RECORDED_WITHOUT_TIMES),
                  .command = header->command,
                  .sampler = "perf.data",
                  .kernel_release = header->kernel_release}};
    return event_send(importer->sink, &event);
}

/* Whether a sample without user frames is of a thread that has none. */
static bool asks_for_user_frames(const struct perf_event_attr *attributes)
{
    return attributes->sample_type & PERF_SAMPLE_CALLCHAIN &&
           (!attributes->exclude_callchain_user || attributes->sample_type & PERF_SAMPLE_REGS_USER);
}

/* perf's samples may lack what sprof's own always have. */
static struct error *send_sample(struct importer *importer, const struct ring_record *record,
                                 size_t index)
{
    if (!importer->started)
        TRY(start(importer));
    const struct perf_stream *stream = &importer->header.streams.items[index];
    const struct perf_event_attr *attributes = &stream->attributes;
    struct event event = record->event;
    struct sample_event *sample = &event.sample;
    sample->source = (uint32_t)perf_choice_source_of(&importer->choice, index);
    if (!(attributes->sample_type & PERF_SAMPLE_PERIOD) && !sample->weight)
        sample->weight = attributes->freq ? 1 : attributes->sample_period;
    if (record->in_kernel && !sample->kernel_chain.count)
        sample->kernel_chain = (struct address_chain){1, &record->pc};
    const uint64_t user_pc = record->user_pc ? record->user_pc : record->in_kernel ? 0 : record->pc;
    uint64_t *pc = &sample->registers[stream->layout.arch->pc];
    if (!*pc && user_pc) {
        sample->flags |= SAMPLE_HAS_REGISTERS;
        *pc = user_pc;
    }
    if (!(sample->flags & SAMPLE_HAS_REGISTERS) && asks_for_user_frames(attributes) &&
        !record->lacks_user_chain)
        sample->flags |= SAMPLE_KERNEL_ONLY;
    sample->flags |= SAMPLE_CUT_COPY;
    perf_host_notice(&importer->host, &sample->kernel_chain);
    return event_send(importer->sink, &event);
}

static struct error *accept(struct ring_record_sink *sink, const struct ring_record *record,
                            size_t stream)
{
    struct importer *importer = CONTAINER_OF(sink, struct importer, consumer.sink);
    const struct event *event = &record->event;
    importer->first_time = importer->first_time ? importer->first_time : event->time;
    importer->last_time = MAX(importer->last_time, event->time);
    importer->totals.values[TOTAL_LOST_SAMPLES] += record->lost;
    importer->totals.values[TOTAL_THROTTLES] += record->kind == PERF_THROTTLE;
    if (record->kind != PERF_EVENT)
        return NULL;
    if (event->kind == EVENT_SAMPLE)
        return send_sample(importer, record, stream);
    if (event->kind == EVENT_MAP)
        return perf_host_send_mapping(&importer->host, record);
    return event_send(importer->sink, event);
}

struct error *perf_import(struct input *input, const char *wanted, const char *sysroot,
                          struct event_sink *sink, double scales[MAX_SOURCES])
{
    CLEANUP(importer_deinit)
    struct importer importer = {.consumer = {{accept}, source_of}, .sink = sink, .wanted = wanted};
    perf_host_init(&importer.host, &importer.header, input, sysroot, sink);
    TRY(perf_header_read(&importer.header, input));
    TRY(perf_records_read(&importer.header, input, &importer.consumer, &importer.summary));
    const struct event gap = {.kind = EVENT_GAP, .gap = importer.summary.gap};
    if (!importer.header.streams.count)
        return error_new("this perf.data is cut short or damaged inside its header");
    if (!importer.started)
        TRY(start(&importer));
    TRY(perf_host_send_kernel_symbols(&importer.host));
    for (size_t i = 0; i < importer.choice.count; i++)
        scales[i] = perf_choice_scale(&importer.choice, i, &importer.header, &importer.summary);
    TRY(perf_choice_send_notes(&importer.choice, &importer.header, &importer.summary, sink));
    TRY(event_send(sink, &gap));
    TRY(event_send(sink, &(struct event){.kind = EVENT_TOTALS, .totals = importer.totals}));
    /* perf fills in the size of the data last of all. */
    const bool is_whole = !gap.gap.at_end && (importer.header.is_pipe || importer.header.data_size);
    return is_whole
               ? event_send(sink, &(struct event){.kind = EVENT_END, .time = importer.last_time})
               : NULL;
}

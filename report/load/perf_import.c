#include "report/load/perf_import.h"

#include "format/base/text.h"
#include "format/base/units.h"
#include "format/perf/data_records.h"
#include "report/load/perf_host.h"

struct importer {
    struct ring_record_sink records;
    struct event_sink *sink;
    struct perf_header header;
    struct perf_host host;
    const char *wanted;
    size_t chosen; /* one more than the index of the stream, once the first sample has come */
    u64_vec sample_counts; /* by stream */
    uint64_t first_time, last_time;
    bool started;
    struct totals totals;
};

static void importer_deinit(struct importer *importer)
{
    perf_host_deinit(&importer->host);
    perf_header_deinit(&importer->header);
    VEC_FREE(&importer->sample_counts);
}

bool perf_event_has_name(const char *event, const char *name)
{
    const size_t length = strlen(name);
    for (const char *at = event; length && (at = strstr(at, name)); at++)
        if ((at == event || at[-1] == '/') && strchr(":/,", at[length]))
            return true;
    return false;
}

static bool is_software(const struct perf_stream *stream, uint64_t kind)
{
    return stream->attributes.type == PERF_TYPE_SOFTWARE && stream->attributes.config == kind;
}

static bool is_clock(const struct perf_stream *stream)
{
    return is_software(stream, PERF_COUNT_SW_CPU_CLOCK) ||
           is_software(stream, PERF_COUNT_SW_TASK_CLOCK);
}

static int merit_of(const struct perf_stream *stream, const char *wanted)
{
    if (wanted && strcmp(stream->name, wanted) == 0)
        return 3;
    if (wanted && (perf_event_has_name(stream->name, wanted) ||
                   (is_clock(stream) && strcmp(wanted, "cpu") == 0)))
        return 2;
    return !is_software(stream, PERF_COUNT_SW_DUMMY);
}

/* There must be a stream. */
static const struct perf_stream *chosen_stream(struct importer *importer)
{
    const struct perf_stream *streams = importer->header.streams.items;
    if (!importer->chosen) {
        size_t best = 0;
        for (size_t i = 1; i < importer->header.streams.count; i++)
            if (merit_of(&streams[i], importer->wanted) >
                merit_of(&streams[best], importer->wanted))
                best = i;
        importer->chosen = best + 1;
    }
    return &streams[importer->chosen - 1];
}

static bool wants(struct ring_record_sink *sink, const struct perf_stream *stream)
{
    struct importer *importer = CONTAINER_OF(sink, struct importer, records);
    const size_t index = (size_t)(stream - importer->header.streams.items);
    VEC_EXTEND_TO(&importer->sample_counts, index + 1);
    importer->sample_counts.items[index]++;
    return stream == chosen_stream(importer);
}

static struct error *start(struct importer *importer)
{
    const struct perf_header *header = &importer->header;
    if (header->machine && !arch_by_uname(header->machine))
        return error_new("this perf.data is from an %.40s machine, and sprof reads those of %s",
                         header->machine, arch_default()->uname);
    const struct perf_stream *stream = chosen_stream(importer);
    const struct perf_event_attr *attributes = &stream->attributes;
    const bool has_chains =
        (attributes->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) ==
        PERF_SAMPLE_CALLCHAIN;
    importer->started = true;
    struct source_list sources = {0};
    source_list_add(&sources,
                    (struct source){.kind = is_clock(stream) ? SOURCE_CLOCK : SOURCE_COUNTER,
                                    .name = stream->name,
                                    .unit = is_clock(stream) ? UNIT_OF_TIME : UNIT_OF_EVENTS,
                                    .frequency = attributes->freq ? attributes->sample_freq : 0});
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

/* perf's samples may lack what sprof's own always have. */
static struct error *send_sample(struct importer *importer, const struct ring_record *record)
{
    if (!importer->started)
        TRY(start(importer));
    const struct perf_event_attr *attributes = &chosen_stream(importer)->attributes;
    struct event event = record->event;
    struct sample_event *sample = &event.sample;
    if (!(attributes->sample_type & PERF_SAMPLE_PERIOD) && !sample->weight)
        sample->weight = attributes->freq ? 1 : attributes->sample_period;
    if (record->in_kernel && !sample->kernel_chain.count)
        sample->kernel_chain = (struct address_chain){1, &record->pc};
    const uint64_t user_pc = record->user_pc ? record->user_pc : record->in_kernel ? 0 : record->pc;
    uint64_t *pc = &sample->registers[chosen_stream(importer)->layout.arch->pc];
    if (!*pc && user_pc) {
        sample->flags |= SAMPLE_HAS_REGISTERS;
        *pc = user_pc;
    }
    if (!(sample->flags & SAMPLE_HAS_REGISTERS) && attributes->sample_type & PERF_SAMPLE_CALLCHAIN)
        sample->flags |= SAMPLE_KERNEL_ONLY;
    sample->flags |= SAMPLE_CUT_COPY;
    perf_host_notice(&importer->host, &sample->kernel_chain);
    return event_send(importer->sink, &event);
}

static struct error *accept(struct ring_record_sink *sink, const struct ring_record *record)
{
    struct importer *importer = CONTAINER_OF(sink, struct importer, records);
    const struct event *event = &record->event;
    importer->first_time = importer->first_time ? importer->first_time : event->time;
    importer->last_time = MAX(importer->last_time, event->time);
    importer->totals.values[TOTAL_LOST_SAMPLES] += record->lost;
    importer->totals.values[TOTAL_THROTTLES] += record->kind == PERF_THROTTLE;
    if (record->kind != PERF_EVENT)
        return NULL;
    if (event->kind == EVENT_SAMPLE)
        return send_sample(importer, record);
    if (event->kind == EVENT_MAP)
        return perf_host_send_mapping(&importer->host, record);
    return event_send(importer->sink, event);
}

static struct error *note_other_events(struct importer *importer)
{
    AUTO_BUF struct buf others = {0};
    for (size_t i = 0; i < importer->sample_counts.count; i++)
        if (importer->sample_counts.items[i] && i + 1 != importer->chosen)
            buf_printf(&others, "%s%s samples of %s", others.size ? ", " : "",
                       format_count(importer->sample_counts.items[i]).text,
                       importer->header.streams.items[i].name);
    return others.size
               ? event_send_note(importer->sink, 0, "the file also has %s; --value EVENT chooses",
                                 buf_text(&others))
               : NULL;
}

struct error *perf_import(struct input *input, const char *wanted, struct event_sink *sink)
{
    CLEANUP(importer_deinit)
    struct importer importer = {.records = {wants, accept}, .sink = sink, .wanted = wanted};
    perf_host_init(&importer.host, &importer.header, input, sink);
    TRY(perf_header_read(&importer.header, input));
    struct event gap = {.kind = EVENT_GAP};
    TRY(perf_records_read(&importer.header, input, &importer.records, &gap.gap));
    if (!importer.header.streams.count)
        return error_new("this perf.data is cut short or damaged inside its header");
    if (!importer.started)
        TRY(start(&importer));
    TRY(perf_host_send_kernel_symbols(&importer.host));
    TRY(note_other_events(&importer));
    TRY(event_send(sink, &gap));
    TRY(event_send(sink, &(struct event){.kind = EVENT_TOTALS, .totals = importer.totals}));
    /* perf fills in the size of the data last of all. */
    const bool is_whole = !gap.gap.at_end && (importer.header.is_pipe || importer.header.data_size);
    return is_whole
               ? event_send(sink, &(struct event){.kind = EVENT_END, .time = importer.last_time})
               : NULL;
}

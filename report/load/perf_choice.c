#include "report/load/perf_choice.h"

#include "format/base/text.h"
#include "format/base/units.h"
#include "format/profile/events.h"

/* Every x86 CPU can count so many events at once. */
#define FEWEST_COUNTERS 4
/* A smaller gap may only be time that has passed on other CPUs since their last samples. */
#define MULTIPLEXED_SHARE 0.9

void perf_choice_deinit(struct perf_choice *choice)
{
    for (size_t i = 0; i < choice->count; i++) {
        VEC_FREE(&choice->events[i].streams);
        free(choice->events[i].name);
    }
    VEC_FREE(&choice->sources);
}

static bool is_software(const struct perf_stream *stream, uint64_t kind)
{
    return stream->attributes.type == PERF_TYPE_SOFTWARE && stream->attributes.config == kind;
}

bool perf_stream_is_clock(const struct perf_stream *stream)
{
    return is_software(stream, PERF_COUNT_SW_CPU_CLOCK) ||
           is_software(stream, PERF_COUNT_SW_TASK_CLOCK);
}

/* What follows the kind of core in a name such as "cpu_atom/cycles/P", or NULL. */
static const char *after_core(const struct perf_stream *stream)
{
    const char *slash = text_starts_with(stream->name, "cpu_") ? strchr(stream->name, '/') : NULL;
    return slash && strchr(slash + 1, '/') ? slash + 1 : NULL;
}

static bool differ_only_in_core(const struct perf_stream *a, const struct perf_stream *b)
{
    return after_core(a) && after_core(b) && strcmp(after_core(a), after_core(b)) == 0 &&
           strcmp(a->name, b->name) != 0;
}

/* As perf would call it on a CPU with one kind of core: "cycles:P". For the caller to free. */
static char *name_without_core(const struct perf_stream *stream)
{
    const char *event = after_core(stream);
    if (!event)
        return xstrdup(stream->name);
    const char *end = strchr(event, '/'), *modifiers = end + 1 + (end[1] == ':');
    return xasprintf("%.*s%s%s", (int)(end - event), event, *modifiers ? ":" : "", modifiers);
}

static int merit_of(const struct perf_stream *stream, const char *wanted)
{
    if (wanted && strcmp(stream->name, wanted) == 0)
        return 4;
    AUTO_FREE char *plain = name_without_core(stream);
    if (wanted && strcmp(plain, wanted) == 0)
        return 3;
    if (wanted && (event_has_name(stream->name, wanted) ||
                   (perf_stream_is_clock(stream) && strcmp(wanted, "cpu") == 0)))
        return 2;
    return !is_software(stream, PERF_COUNT_SW_DUMMY);
}

static bool adds_a_core(const struct chosen_event *event, const struct perf_stream *streams,
                        size_t index)
{
    VEC_FOR (chosen, &event->streams)
        if (!differ_only_in_core(&streams[*chosen], &streams[index]))
            return false;
    return true;
}

/* Takes the stream that fits best of those that are left, with its twins on other cores. */
static bool add_event(struct perf_choice *choice, const struct perf_header *header,
                      const char *wanted)
{
    const struct perf_stream *streams = header->streams.items;
    struct chosen_event *event = &choice->events[choice->count];
    const int least = choice->count ? 1 : 0; /* a dummy will do only if there is nothing else */
    int best = -1;
    for (uint32_t i = 0; i < header->streams.count; i++) {
        const int merit = merit_of(&streams[i], wanted);
        if (choice->sources.items[i] != UNWANTED_STREAM || merit < least)
            continue;
        if (merit > best)
            event->streams.count = 0;
        best = MAX(best, merit);
        if (merit == best && adds_a_core(event, streams, i))
            VEC_PUSH(&event->streams, i);
    }
    if (!event->streams.count)
        return false;
    const struct perf_stream *first = &streams[event->streams.items[0]];
    event->name =
        event->streams.count > 1 || best == 3 ? name_without_core(first) : xstrdup(first->name);
    VEC_FOR (stream, &event->streams)
        choice->sources.items[*stream] = (uint32_t)choice->count;
    return ++choice->count < MAX_SOURCES;
}

void perf_choice_make(struct perf_choice *choice, const struct perf_header *header,
                      const char *wanted)
{
    while (choice->sources.count < header->streams.count)
        VEC_PUSH(&choice->sources, UNWANTED_STREAM);
    while (add_event(choice, header, wanted))
        wanted = NULL;
}

size_t perf_choice_source_of(const struct perf_choice *choice, size_t stream)
{
    return stream < choice->sources.count ? choice->sources.items[stream] : UNWANTED_STREAM;
}

/* How many hardware events compete for the counters of the kind of core that `stream` is of. */
static size_t count_rivals(const struct perf_header *header, const struct perf_stream *stream)
{
    const size_t core_length = after_core(stream) ? (size_t)(after_core(stream) - stream->name) : 0;
    size_t count = 0;
    VEC_FOR (other, &header->streams)
        count +=
            perf_stream_is_hardware(other) && strncmp(other->name, stream->name, core_length) == 0;
    return count;
}

static const struct perf_stream *first_of(const struct chosen_event *event,
                                          const struct perf_header *header)
{
    return &header->streams.items[event->streams.items[0]];
}

/* 0 if it is not known. One kind of core's event stands still while its thread is on another. */
static double running_share(const struct perf_choice *choice, size_t source,
                            const struct perf_header *header, const struct perf_summary *summary)
{
    const struct chosen_event *event = &choice->events[source];
    return event->streams.count == 1 && after_core(first_of(event, header))
               ? 0
               : summary->running_shares[source];
}

double perf_choice_scale(const struct perf_choice *choice, size_t source,
                         const struct perf_header *header, const struct perf_summary *summary)
{
    const double share = running_share(choice, source, header, summary);
    const bool has_hardware = count_rivals(header, first_of(&choice->events[source], header));
    return has_hardware && share > 0 && share < MULTIPLEXED_SHARE ? 1 / share : 1;
}

static struct error *note_multiplexing(const struct perf_choice *choice,
                                       const struct perf_header *header,
                                       const struct perf_summary *summary, struct event_sink *sink)
{
    bool has_warned = false;
    for (size_t source = 0; source < choice->count; source++) {
        const char *name = choice->events[source].name;
        const double scale = perf_choice_scale(choice, source, header, summary),
                     share = running_share(choice, source, header, summary);
        if (scale > 1)
            TRY(event_send_note(sink, 0,
                                "%s was multiplexed, and counted for %s of the time; its counts "
                                "are estimates, scaled by %.2f",
                                name, format_share(share, 1).text, scale));
        const struct perf_stream *first = first_of(&choice->events[source], header);
        const size_t rivals = perf_stream_is_hardware(first) ? count_rivals(header, first) : 0;
        if (share > 0 || rivals <= FEWEST_COUNTERS || has_warned)
            continue;
        has_warned = true;
        TRY(event_send_note(sink, 0,
                            "with %zu hardware events, %s may have been multiplexed, like the "
                            "others, and its counts "
                            "be too low; the file has no running times to scale them by",
                            rivals, name));
    }
    return NULL;
}

static void list_streams(const struct perf_choice *choice, const struct perf_header *header,
                         const u64_vec *counts, size_t source, struct buf *list)
{
    for (size_t i = 0; i < counts->count; i++)
        if (counts->items[i] && perf_choice_source_of(choice, i) == source)
            buf_printf(list, "%s%s samples of %s", list->size ? ", " : "",
                       format_count(counts->items[i]).text, header->streams.items[i].name);
}

struct error *perf_choice_send_notes(const struct perf_choice *choice,
                                     const struct perf_header *header,
                                     const struct perf_summary *summary, struct event_sink *sink)
{
    AUTO_BUF struct buf parts = {0};
    AUTO_BUF struct buf others = {0};
    list_streams(choice, header, &summary->sample_counts, 0, &parts);
    list_streams(choice, header, &summary->sample_counts, UNWANTED_STREAM, &others);
    if (choice->events[0].streams.count > 1 && parts.size)
        TRY(event_send_note(sink, 0, "%s is of every kind of core: %s", choice->events[0].name,
                            buf_text(&parts)));
    if (others.size)
        TRY(event_send_note(sink, 0, "the file also has %s; --value EVENT chooses",
                            buf_text(&others)));
    return note_multiplexing(choice, header, summary, sink);
}

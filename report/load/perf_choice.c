#include "report/load/perf_choice.h"

#include "format/base/text.h"
#include "format/base/units.h"

/* Every x86 CPU can count so many events at once. */
#define FEWEST_COUNTERS 4
/* A smaller gap may only be time that has passed on other CPUs since their last samples. */
#define MULTIPLEXED_SHARE 0.9

void perf_choice_deinit(struct perf_choice *choice)
{
    VEC_FREE(&choice->streams);
    free(choice->name);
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
    if (wanted && (perf_event_has_name(stream->name, wanted) ||
                   (perf_stream_is_clock(stream) && strcmp(wanted, "cpu") == 0)))
        return 2;
    return !is_software(stream, PERF_COUNT_SW_DUMMY);
}

static bool adds_a_core(const struct perf_choice *choice, const struct perf_stream *streams,
                        size_t index)
{
    VEC_FOR (chosen, &choice->streams)
        if (!differ_only_in_core(&streams[*chosen], &streams[index]))
            return false;
    return true;
}

void perf_choice_make(struct perf_choice *choice, const struct perf_header *header,
                      const char *wanted)
{
    const struct perf_stream *streams = header->streams.items;
    int best = -1;
    for (uint32_t i = 0; i < header->streams.count; i++) {
        const int merit = merit_of(&streams[i], wanted);
        if (merit > best)
            choice->streams.count = 0;
        best = MAX(best, merit);
        if (merit == best && adds_a_core(choice, streams, i))
            VEC_PUSH(&choice->streams, i);
    }
    const struct perf_stream *first = &streams[choice->streams.items[0]];
    choice->name =
        choice->streams.count > 1 || best == 3 ? name_without_core(first) : xstrdup(first->name);
}

bool perf_choice_has(const struct perf_choice *choice, size_t stream)
{
    VEC_FOR (chosen, &choice->streams)
        if (*chosen == stream)
            return true;
    return false;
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

static const struct perf_stream *first_of(const struct perf_choice *choice,
                                          const struct perf_header *header)
{
    return &header->streams.items[choice->streams.items[0]];
}

/* 0 if it is not known. One kind of core's event also stands still while its thread is on another.
 */
static double running_share(const struct perf_choice *choice, const struct perf_header *header,
                            const struct perf_summary *summary)
{
    return choice->streams.count == 1 && after_core(first_of(choice, header))
               ? 0
               : summary->running_share;
}

double perf_choice_scale(const struct perf_choice *choice, const struct perf_header *header,
                         const struct perf_summary *summary)
{
    const double share = running_share(choice, header, summary);
    const bool has_hardware = count_rivals(header, first_of(choice, header));
    return has_hardware && share > 0 && share < MULTIPLEXED_SHARE ? 1 / share : 1;
}

static struct error *note_multiplexing(const struct perf_choice *choice,
                                       const struct perf_header *header,
                                       const struct perf_summary *summary, struct event_sink *sink)
{
    const double scale = perf_choice_scale(choice, header, summary);
    if (scale > 1)
        return event_send_note(sink, 0,
                               "%s was multiplexed, and counted for %s of the time; its counts "
                               "are estimates, scaled by %.2f",
                               choice->name, format_share(summary->running_share, 1).text, scale);
    const struct perf_stream *first = first_of(choice, header);
    const size_t rivals = perf_stream_is_hardware(first) ? count_rivals(header, first) : 0;
    if (running_share(choice, header, summary) > 0 || rivals <= FEWEST_COUNTERS)
        return NULL;
    return event_send_note(sink, 0,
                           "with %zu hardware events, %s may have been multiplexed, and its counts "
                           "be too low; the file has no running times to scale them by",
                           rivals, choice->name);
}

static void list_streams(const struct perf_choice *choice, const struct perf_header *header,
                         const u64_vec *counts, bool chosen, struct buf *list)
{
    for (size_t i = 0; i < counts->count; i++)
        if (counts->items[i] && perf_choice_has(choice, i) == chosen)
            buf_printf(list, "%s%s samples of %s", list->size ? ", " : "",
                       format_count(counts->items[i]).text, header->streams.items[i].name);
}

struct error *perf_choice_send_notes(const struct perf_choice *choice,
                                     const struct perf_header *header,
                                     const struct perf_summary *summary, struct event_sink *sink)
{
    AUTO_BUF struct buf parts = {0};
    AUTO_BUF struct buf others = {0};
    list_streams(choice, header, &summary->sample_counts, true, &parts);
    list_streams(choice, header, &summary->sample_counts, false, &others);
    if (choice->streams.count > 1 && parts.size)
        TRY(event_send_note(sink, 0, "%s is of every kind of core: %s", choice->name,
                            buf_text(&parts)));
    if (others.size)
        TRY(event_send_note(sink, 0, "the file also has %s; --value EVENT chooses",
                            buf_text(&others)));
    return note_multiplexing(choice, header, summary, sink);
}

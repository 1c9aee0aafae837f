#include "report/net/pyroscope.h"

#include <ctype.h>
#include <sys/random.h>

#include "format/base/clock.h"
#include "format/base/compress.h"
#include "format/base/protobuf.h"
#include "format/event/event.h"
#include "format/exchange/pprof.h"
#include "format/profile/events.h"
#include "format/profile/heap.h"
#include "format/profile/processes.h"
#include "format/profile/stack_copier.h"

#define MAX_SAMPLES 16000
#define MAX_DEPTH 1000
/* The burst that the limit on rate allows is 2 MB, before compression. */
#define MAX_PROFILE_SIZE (1500 * KIB)

enum {
    REQUEST_SERIES = 1,
    SERIES_LABEL = 1,
    SERIES_SAMPLE = 2,
    PAIR_NAME = 1,
    PAIR_VALUE = 2,
    SAMPLE_PROFILE = 1,
    SAMPLE_ID = 2,
};

/* The server would cut off the innermost frames, which matter most. */
static uint32_t copy_within_depth(struct stack_copier *copier, uint32_t stack)
{
    const struct profile *from = copier->from;
    AUTO_VEC u32_vec kept = {0};
    size_t depth = 0;
    uint32_t rest = stack;
    for (; rest; rest = from->stacks.items[rest].parent) {
        depth += from->locations.items[from->stacks.items[rest].location].frame_count;
        if (depth >= MAX_DEPTH)
            break;
        VEC_PUSH(&kept, from->stacks.items[rest].location);
    }
    uint32_t copy =
        rest ? profile_stack(copier->to, 0, profile_marker(copier->to, TRUNCATED_FRAME)) : 0;
    while (kept.count)
        copy = profile_stack(copier->to, copy, copy_location(copier, kept.items[--kept.count]));
    return copy;
}

static bool has_cost(const struct profile *profile, size_t sample)
{
    for (size_t value = 0; value < profile->value_count; value++)
        if (profile_values(profile, sample)[value])
            return true;
    return false;
}

/*
 * Threads and attributes are merged, since each of their labels would make a series of its own.
 * The range is of `chosen`, or without that of all samples.
 */
static void copy_part(struct profile *part, const struct profile *from, const uint32_t *chosen,
                      size_t first, size_t count)
{
    CLEANUP(stack_copier_deinit) struct stack_copier copier;
    profile_init(part, false);
    stack_copier_init(&copier, part, from);
    copier.drops_addresses = true;
    copy_description(&copier);
    part->quality.figures[QUALITY_WALL_TIME] = from->quality.figures[QUALITY_WALL_TIME];
    const uint32_t thread =
        profile_thread(part, profile_process(part, (struct profile_process){0}), 0, 0);
    for (size_t at = first; at < first + count; at++) {
        const size_t i = chosen ? chosen[at] : at;
        if (has_cost(from, i))
            profile_add_sample(
                part,
                (struct profile_sample){0, thread,
                                        copy_within_depth(&copier, from->samples.items[i].stack)},
                profile_values(from, i));
    }
}

static void add_text(struct buf *out, unsigned field, const char *text)
{
    AUTO_BUF struct buf bytes = {0};
    buf_add_text(&bytes, text);
    protobuf_move(out, field, &bytes);
}

static void add_label(struct buf *series, const char *name, const char *value)
{
    AUTO_BUF struct buf pair = {0};
    add_text(&pair, PAIR_NAME, name);
    add_text(&pair, PAIR_VALUE, value);
    protobuf_move(series, SERIES_LABEL, &pair);
}

static void add_uuid(struct buf *sample)
{
    uint8_t bytes[16];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        memcpy(bytes, (const uint64_t[]){clock_read(CLOCK_REALTIME), clock_now()}, sizeof bytes);
    bytes[6] = 0x40 | (bytes[6] & 0x0f);
    bytes[8] = 0x80 | (bytes[8] & 0x3f);
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < sizeof bytes; i++)
        buf_printf(&text, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", bytes[i]);
    protobuf_move(sample, SAMPLE_ID, &text);
}

struct encoding {
    const char *metric;
    const struct profile *merged;
    const struct pyroscope_labels *common;
    const struct series *series;
    const text_vec *comments;
    pyroscope_request_vec *requests;
    size_t first_request; /* of this metric */
    size_t part_count;    /* of this series, so far */
};

/* Series share requests, or a host's would fill the queue and take a round trip each. */
static struct pyroscope_request *request_with_room(const struct encoding *encoding, size_t size)
{
    pyroscope_request_vec *requests = encoding->requests;
    if (encoding->part_count || requests->count == encoding->first_request ||
        VEC_LAST(requests).counted_size + size > MAX_PROFILE_SIZE)
        VEC_PUSH(requests, {0});
    return &VEC_LAST(requests);
}

static void wrap(const struct encoding *encoding, const struct buf *raw, uint64_t periods)
{
    AUTO_BUF struct buf series = {0};
    AUTO_BUF struct buf sample = {0};
    AUTO_BUF struct buf zipped = {0};
    add_label(&series, "__name__", encoding->metric);
    /* Or the server would take each window's allocations for a running total, as Go's are. */
    if (profile_has_heap(encoding->merged))
        add_label(&series, "__delta__", "false");
    VEC_FOR (label, &encoding->common->all)
        add_label(&series, label->name, label->value);
    VEC_FOR (label, &encoding->series->labels.all)
        add_label(&series, label->name, label->value);
    const size_t size = series.size + raw->size; /* the server counts labels too */
    deflate_all(raw, WRAP_GZIP, 4, &zipped);
    protobuf_move(&sample, SAMPLE_PROFILE, &zipped);
    add_uuid(&sample);
    protobuf_move(&series, SERIES_SAMPLE, &sample);
    struct pyroscope_request *request = request_with_room(encoding, size);
    protobuf_move(&request->body, REQUEST_SERIES, &series);
    request->counted_size += size;
    request->periods += periods;
}

/* Running time is in the requests of both metrics, and counts for that of the CPU. */
static uint64_t periods_of(const struct profile *part)
{
    const size_t count = profile_count_value(part);
    const bool is_wall = profile_has_waits(part);
    uint64_t periods = 0;
    for (size_t i = 0; i < part->samples.count && !profile_has_heap(part); i++)
        if (!is_wall || profile_wait_of(part, i))
            periods += (uint64_t)profile_values(part, i)[count];
    return periods;
}

static void encode_samples(struct encoding *encoding, size_t first, size_t count)
{
    if (count <= MAX_SAMPLES) {
        AUTO_PROFILE struct profile part;
        AUTO_BUF struct buf raw = {0};
        copy_part(&part, encoding->merged, NULL, first, count);
        /* Two profiles of one series and time could pass for copies of each other. */
        part.origin.unix_time += encoding->part_count * MILLISECOND;
        pprof_encode_raw(&part, encoding->comments, &raw);
        if (raw.size <= MAX_PROFILE_SIZE || count == 1) {
            wrap(encoding, &raw, periods_of(&part));
            encoding->part_count++;
            return;
        }
    }
    encode_samples(encoding, first, count / 2);
    encode_samples(encoding, first + count / 2, count - count / 2);
}

/* A profile type's parts are joined by ':', and a query takes it as a name. */
static uint32_t as_identifier(struct profile *profile, uint32_t string)
{
    AUTO_FREE char *name = xstrdup(profile_text(profile, string));
    for (char *at = name; *at; at++)
        if (!isascii(*at) || !isalnum((unsigned char)*at))
            *at = '_';
    return profile_string(profile, name);
}

/* Leaves what the event would have if it had been sampled alone. */
static void keep_further_event(struct profile *profile, size_t value, int64_t period)
{
    const size_t periods = profile_count_value(profile);
    int64_t carried = period / 2;
    for (size_t i = 0; i < profile->values.count; i += profile->value_count) {
        carried = value_add(carried, profile->values.items[i + value]);
        profile->values.items[i + periods] = carried / period;
        carried %= period;
    }
    profile->period = period;
    for (size_t i = profile->value_count; i-- > 0;)
        if (i != value && i != periods)
            profile_drop_value(profile, i);
}

/* Makes `merged` the series' profile for the metric of a value, which its period is of. */
static void merge_series(struct profile *merged, const struct profile *profile,
                         const struct series *series, size_t value)
{
    const bool is_wall = profile->value_types[value].role == VALUE_WALL;
    AUTO_PROFILE struct profile kept;
    copy_part(&kept, profile, series->samples.items, 0, series->samples.count);
    if (profile_value_is_of_heap(profile, value)) {
        profile_keep_heap_as_go(&kept);
        copy_part(merged, &kept, NULL, 0, kept.samples.count);
        return;
    }
    profile_drop_heap(&kept);
    if (profile_is_further_event(profile, value))
        keep_further_event(&kept, value, profile_period_of(profile, value));
    for (size_t i = kept.value_count; i-- > 0;)
        if (profile_is_further_event(&kept, i))
            profile_drop_value(&kept, i);
    if (!is_wall)
        profile_drop_waiting(&kept);
    copy_part(merged, &kept, NULL, 0, kept.samples.count);
    for (size_t i = 0; i < merged->value_count; i++)
        merged->value_types[i].name = as_identifier(merged, merged->value_types[i].name);
    merged->period_type = merged->value_types[is_wall ? profile_value_with_role(merged, VALUE_WALL)
                                                      : profile_sampled_value(merged)];
}

static void encode_metric(struct encoding encoding, const struct profile *profile,
                          const series_vec *all, size_t value)
{
    static const text_vec no_comments;
    const enum value_role role = profile->value_types[value].role;
    encoding.metric = role == VALUE_WALL   ? "wall"
                      : role == VALUE_LIVE ? "memory"
                      : role == VALUE_CPU  ? "process_cpu"
                                           : "perf_event";
    encoding.first_request = encoding.requests->count;
    VEC_FOR (series, all) {
        AUTO_PROFILE struct profile merged;
        merge_series(&merged, profile, series, value);
        if (!merged.samples.count)
            continue;
        struct encoding own = encoding;
        own.series = series;
        own.merged = &merged;
        encode_samples(&own, 0, merged.samples.count);
        encoding.comments = &no_comments;
    }
}

void pyroscope_encode(const struct profile *profile, const struct pyroscope_labels *common,
                      const series_vec *all, const text_vec *comments,
                      pyroscope_request_vec *requests)
{
    const struct encoding encoding = {.common = common, .comments = comments, .requests = requests};
    for (size_t value = 0; value < profile->value_count; value++)
        if (profile_value_is_event(profile, value) ||
            profile->value_types[value].role == VALUE_WALL ||
            profile->value_types[value].role == VALUE_LIVE)
            encode_metric(encoding, profile, all, value);
}

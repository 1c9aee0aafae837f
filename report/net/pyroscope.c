#include "report/net/pyroscope.h"

#include <ctype.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/compress.h"
#include "format/base/protobuf.h"
#include "format/base/text.h"
#include "format/event/event.h"
#include "format/exchange/pprof.h"
#include "format/profile/events.h"
#include "format/profile/processes.h"
#include "format/profile/stack_copier.h"

#define MAX_SAMPLES 16000
#define MAX_DEPTH 1000
/* The burst that the limit on rate allows is 2 MB, before compression. */
#define MAX_PROFILE_SIZE (1500 * KIB)
/* Of the user's. The server allows 30, with sprof's and some of its own. */
#define MAX_LABELS 20
#define MAX_NAME_LENGTH 1024
#define MAX_VALUE_LENGTH 2048

enum {
    REQUEST_SERIES = 1,
    SERIES_LABEL = 1,
    SERIES_SAMPLE = 2,
    PAIR_NAME = 1,
    PAIR_VALUE = 2,
    SAMPLE_PROFILE = 1,
    SAMPLE_ID = 2,
};

void pyroscope_labels_deinit(struct pyroscope_labels *labels)
{
    VEC_FOR (label, &labels->all) {
        free(label->name);
        free(label->value);
    }
    VEC_FREE(&labels->all);
}

static bool has_label(const struct pyroscope_labels *labels, const char *name)
{
    VEC_FOR (label, &labels->all)
        if (strcmp(label->name, name) == 0)
            return true;
    return false;
}

struct error *pyroscope_labels_add(struct pyroscope_labels *labels, const char *name,
                                   const char *value)
{
    bool is_valid = name[0] && !isdigit((unsigned char)name[0]) && !text_starts_with(name, "__");
    for (const char *at = name; *at; at++)
        is_valid &= isalnum((unsigned char)*at) || *at == '_' || *at == '.';
    if (!is_valid || strlen(name) > MAX_NAME_LENGTH)
        return error_new("'%.60s' is no label name: use letters, digits, _ and ., and begin with "
                         "neither a digit nor __",
                         name);
    AUTO_BUF struct buf repaired = {0};
    text_add_valid(&repaired, value);
    if (!*value || repaired.size > MAX_VALUE_LENGTH)
        return error_new("the label %s needs a value, of at most %d bytes", name, MAX_VALUE_LENGTH);
    if (has_label(labels, name))
        return error_new("the label %s is given twice", name);
    if (labels->all.count == MAX_LABELS)
        return error_new("Pyroscope takes at most %d labels", MAX_LABELS);
    VEC_PUSH(&labels->all, {xstrdup(name), buf_take_text(&repaired)});
    return NULL;
}

static void add_default(struct pyroscope_labels *labels, const char *name, const char *value)
{
    struct buf repaired = {0};
    if (!*value || has_label(labels, name))
        return;
    text_add_valid(&repaired, value);
    VEC_PUSH(&labels->all, {xstrdup(name), buf_take_text(&repaired)});
}

void pyroscope_labels_add_identity(struct pyroscope_labels *labels)
{
    struct utsname system;
    add_default(labels, "host", uname(&system) == 0 ? system.nodename : "");
    /* Containers may share both the host's name and the process's ID. */
    uint32_t chance;
    if (getrandom(&chance, sizeof chance, GRND_NONBLOCK) != sizeof chance)
        chance = (uint32_t)clock_now();
    AUTO_FREE char *instance = xasprintf("%d-%08x", getpid(), chance);
    add_default(labels, "instance", instance);
}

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

/* Threads and attributes are merged, since each of their labels would make a series of its own. */
static void copy_part(struct profile *part, const struct profile *from, size_t first, size_t count)
{
    CLEANUP(stack_copier_deinit) struct stack_copier copier;
    profile_init(part, false);
    stack_copier_init(&copier, part, from);
    copier.drops_addresses = true;
    copy_description(&copier);
    part->quality.figures[QUALITY_WALL_TIME] = from->quality.figures[QUALITY_WALL_TIME];
    const uint32_t thread =
        profile_thread(part, profile_process(part, (struct profile_process){0}), 0, 0);
    for (size_t i = first; i < first + count; i++)
        if (has_cost(from, i))
            profile_add_sample(
                part,
                (struct profile_sample){0, thread,
                                        copy_within_depth(&copier, from->samples.items[i].stack)},
                profile_values(from, i));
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
    const struct pyroscope_labels *labels;
    const text_vec *comments;
    pyroscope_request_vec *requests;
    size_t first_request; /* of this metric */
};

static void wrap(const struct encoding *encoding, const struct buf *raw, uint64_t periods)
{
    AUTO_BUF struct buf series = {0};
    AUTO_BUF struct buf sample = {0};
    AUTO_BUF struct buf zipped = {0};
    add_label(&series, "__name__", encoding->metric);
    VEC_FOR (label, &encoding->labels->all)
        add_label(&series, label->name, label->value);
    deflate_all(raw, WRAP_GZIP, 4, &zipped);
    protobuf_move(&sample, SAMPLE_PROFILE, &zipped);
    add_uuid(&sample);
    protobuf_move(&series, SERIES_SAMPLE, &sample);
    struct pyroscope_request request = {.counted_size = raw->size, .periods = periods};
    protobuf_move(&request.body, REQUEST_SERIES, &series);
    VEC_PUSH(encoding->requests, request);
}

/* Running time is in the requests of both metrics, and counts for that of the CPU. */
static uint64_t periods_of(const struct profile *part)
{
    const size_t count = profile_count_value(part);
    const bool is_wall = profile_has_waits(part);
    uint64_t periods = 0;
    for (size_t i = 0; i < part->samples.count; i++)
        if (!is_wall || profile_wait_of(part, i))
            periods += (uint64_t)profile_values(part, i)[count];
    return periods;
}

static void encode_samples(const struct encoding *encoding, size_t first, size_t count)
{
    if (count <= MAX_SAMPLES) {
        AUTO_PROFILE struct profile part;
        AUTO_BUF struct buf raw = {0};
        copy_part(&part, encoding->merged, first, count);
        /* Two profiles of one series and time could pass for copies of each other. */
        part.origin.unix_time +=
            (encoding->requests->count - encoding->first_request) * MILLISECOND;
        pprof_encode_raw(&part, encoding->comments, &raw);
        if (raw.size <= MAX_PROFILE_SIZE || count == 1) {
            wrap(encoding, &raw, periods_of(&part));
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

/* `value` is the one that the period is of, which a query names. */
static void encode_metric(struct encoding encoding, const char *metric,
                          const struct profile *profile, size_t value)
{
    AUTO_PROFILE struct profile merged;
    copy_part(&merged, profile, 0, profile->samples.count);
    struct value_type *type = &merged.value_types[value];
    for (size_t i = 0; i < merged.value_count; i++)
        merged.value_types[i].name = as_identifier(&merged, merged.value_types[i].name);
    merged.period_type = *type;
    encoding.metric = metric;
    encoding.merged = &merged;
    encoding.first_request = encoding.requests->count;
    if (merged.samples.count)
        encode_samples(&encoding, 0, merged.samples.count);
}

/* It gets the profile type that it would have alone, so queries need not know what ran beside it.
 */
static void encode_further_event(struct encoding encoding, const struct profile *profile,
                                 size_t value)
{
    AUTO_PROFILE struct profile alone;
    copy_part(&alone, profile, 0, profile->samples.count);
    alone.period = profile_period_of(profile, value);
    const size_t periods = profile_count_value(&alone);
    int64_t carried = alone.period / 2;
    for (size_t i = 0; i < alone.values.count; i += alone.value_count) {
        carried = value_add(carried, alone.values.items[i + value]);
        alone.values.items[i + periods] = carried / alone.period;
        carried %= alone.period;
    }
    for (size_t i = alone.value_count; i-- > 0;)
        if (i != value && i != periods)
            profile_drop_value(&alone, i);
    encode_metric(encoding, "perf_event", &alone, profile_sampled_value(&alone));
}

void pyroscope_encode(const struct profile *profile, const struct pyroscope_labels *labels,
                      const text_vec *comments, pyroscope_request_vec *requests)
{
    const struct encoding encoding = {.labels = labels, .comments = comments, .requests = requests};
    AUTO_PROFILE struct profile first;
    copy_part(&first, profile, 0, profile->samples.count);
    for (size_t value = profile->value_count; value-- > 0;)
        if (profile_is_further_event(profile, value))
            profile_drop_value(&first, value);
    AUTO_PROFILE struct profile running;
    copy_part(&running, &first, 0, first.samples.count);
    profile_drop_waiting(&running);
    encode_metric(encoding, profile_times_cpu(profile) ? "process_cpu" : "perf_event", &running,
                  profile_sampled_value(&running));
    const size_t wall = profile_value_with_role(&first, VALUE_WALL);
    if (wall != NO_VALUE)
        encode_metric(encoding, "wall", &first, wall);
    for (size_t value = 0; value < profile->value_count; value++)
        if (profile_is_further_event(profile, value))
            encode_further_event(encoding, profile, value);
}

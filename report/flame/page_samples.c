#include "report/flame/page_samples.h"

#include "format/base/clock.h"
#include "format/event/event.h"
#include "format/event/labels.h"
#include "format/event/wait_keys.h"
#include "format/profile/heap.h"
#include "report/query/owners/labels.h"
#include "report/query/runs.h"

#define MAX_SLICES 200
#define SHORTEST_SLICE (2 * MILLISECOND)

struct sum_key {
    uint32_t thread, place, labels, slice, end_slice;
};

struct summing {
    const struct page_samples *page;
    const struct profile *profile;
    uint32_t *labels_of_set;
    uint32_t slice_count; /* 1 without times */
    uint64_t slice_length;
    struct strtab keys;
    VEC(int64_t) values;
};

static void add_titles(struct buf *out, const struct profile *profile, uint32_t set)
{
    struct json json = {.out = out};
    json_begin_array(&json, NULL);
    for (size_t i = 0; i < profile_attribute_count(profile, set); i++) {
        const struct profile_attribute item = profile_attribute_at(profile, set, i);
        const char *key = profile_text(profile, item.key);
        const bool is_wait = strcmp(key, WAIT_KEY) == 0,
                   is_late = strcmp(key, LATE_LABELS_KEY) == 0;
        if (!is_label(item.type, key) && !is_wait && !is_late && strcmp(key, RUN_KEY) != 0)
            continue;
        AUTO_FREE char *title = label_title(profile, set, key);
        AUTO_FREE char *text = xasprintf("%s%s", is_wait ? "waiting on " : "",
                                         is_late ? "[labels not read in time]" : title);
        json_string(&json, NULL, text);
    }
    json_end_array(&json);
}

static void add_label_sets(struct summing *summing)
{
    struct json *json = summing->page->json;
    CLEANUP(strtab_deinit) struct strtab known = {0};
    json_begin_array(json, "labelSets");
    for (uint32_t set = 0; set < summing->profile->attribute_sets.count; set++) {
        AUTO_BUF struct buf titles = {0};
        add_titles(&titles, summing->profile, set);
        if (strtab_add(&known, buf_text(&titles)))
            json_literal(json, NULL, buf_text(&titles));
        summing->labels_of_set[set] = strtab_find(&known, buf_text(&titles)) - 1;
    }
    json_end_array(json);
}

static void cut_time(struct summing *summing)
{
    const struct profile *profile = summing->profile;
    const uint64_t end = profile_last_time(profile);
    const bool has_times = profile->timed && !(profile->origin.flags & RECORDED_WITHOUT_TIMES);
    summing->slice_count =
        has_times ? (uint32_t)CLAMP(end / SHORTEST_SLICE, UINT64_C(1), (uint64_t)MAX_SLICES) : 1;
    summing->slice_length = MIN(end, (uint64_t)INT64_MAX) / summing->slice_count + 1;
    json_integer(summing->page->json, "slices", summing->slice_count);
    json_number(summing->page->json, "sliceLength", (double)summing->slice_length);
}

static uint32_t slice_of(const struct summing *summing, uint64_t time)
{
    return (uint32_t)MIN(time / summing->slice_length, (uint64_t)summing->slice_count - 1);
}

static struct sum_key key_of(const struct summing *summing, size_t index)
{
    const struct profile_sample sample = profile_sample_at(summing->profile, index);
    return (struct sum_key){sample.thread,
                            summing->page->places[summing->page->tree->node_of_stack[sample.stack]],
                            summing->labels_of_set[profile_attributes_of(summing->profile, index)],
                            slice_of(summing, sample.time), 0};
}

static int64_t *sums_at(struct summing *summing, struct sum_key key, size_t count)
{
    const size_t number = strtab_intern_bytes(&summing->keys, &key, sizeof key);
    VEC_EXTEND_TO(&summing->values, number * count);
    return summing->values.items + (number - 1) * count;
}

/* A wait is shared among the slices that it covers. */
static void sum_sample(struct summing *summing, size_t index)
{
    const struct profile *profile = summing->profile;
    const uint64_t tasks =
        MAX(profile_suspended_tasks(profile, profile_attributes_of(profile, index)), UINT64_C(1));
    const uint64_t end = profile_time_of(profile, index),
                   start = excess(end, (uint64_t)MAX(profile_wait_of(profile, index), 0) / tasks);
    int64_t given[MAX_VALUE_TYPES] = {0};
    struct sum_key key = key_of(summing, index);
    const uint32_t last = key.slice;
    for (key.slice = slice_of(summing, start); key.slice <= last; key.slice++) {
        int64_t *sums = sums_at(summing, key, profile->value_count);
        const uint64_t so_far = (key.slice + 1) * summing->slice_length - start;
        for (size_t i = 0; i < profile->value_count; i++) {
            const int64_t whole = profile_values(profile, index)[i];
            const int64_t due =
                key.slice == last ? whole : (int64_t)((__int128)whole * so_far / (end - start));
            sums[i] = value_add(sums[i], due - given[i]);
            given[i] = due;
        }
    }
}

/* Writes each key, or all but its last member, and its sums; and forgets them. */
static void flush(struct summing *summing, const char *name, bool has_end, size_t count)
{
    struct json *json = summing->page->json;
    json_begin_array(json, name);
    for (uint32_t number = 1; number < strtab_count(&summing->keys); number++) {
        uint32_t parts[sizeof(struct sum_key) / sizeof(uint32_t)];
        memcpy(parts, summing->keys.entries.items[number - 1].text, sizeof parts);
        for (size_t i = 0; i < ARRAY_SIZE(parts) - !has_end; i++)
            json_integer(json, NULL, parts[i]);
        for (size_t i = 0; i < count; i++)
            json_integer(json, NULL, summing->values.items[(number - 1) * count + i]);
        output_spill(summing->page->out);
    }
    json_end_array(json);
    strtab_deinit(&summing->keys);
    summing->keys = (struct strtab){0};
    VEC_FREE(&summing->values);
}

/* A block is live at the ends of the slices from its own up to its end slice, without that. */
static void add_blocks(struct summing *summing)
{
    const struct profile *profile = summing->profile;
    const size_t live = profile_value_with_role(profile, VALUE_LIVE);
    for (size_t i = 0; i < profile->blocks.count && live != NO_VALUE; i++) {
        const struct profile_block block = profile->blocks.items[i];
        struct sum_key key = key_of(summing, i);
        key.end_slice =
            profile_values(profile, i)[live] ? summing->slice_count : slice_of(summing, block.end);
        if (!block.bytes || key.end_slice <= key.slice)
            continue;
        int64_t *sums = sums_at(summing, key, 2);
        sums[0] = value_add(sums[0], block.bytes);
        sums[1] = value_add(sums[1], block.count);
    }
    flush(summing, "blocks", true, 2);
}

void page_samples_add(const struct page_samples *page)
{
    const struct profile *profile = page->tree->profile;
    AUTO_FREE uint32_t *labels_of_set = NEW_ARRAY(uint32_t, profile->attribute_sets.count);
    struct summing summing = {.page = page, .profile = profile, .labels_of_set = labels_of_set};
    add_label_sets(&summing);
    cut_time(&summing);
    for (int of_idle = 0; of_idle < 2; of_idle++) {
        for (size_t i = 0; i < profile->samples.count; i++)
            if (selector_finds_idle(page->idling, profile, i) == of_idle)
                sum_sample(&summing, i);
        flush(&summing, of_idle ? "idleSamples" : "samples", false, profile->value_count);
    }
    add_blocks(&summing);
}

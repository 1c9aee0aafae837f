#include "format/exchange/speedscope.h"

#include "config.h"
#include "format/base/json.h"
#include "format/profile/frame_name.h"
#include "format/profile/timeline.h"
#include "format/profile/values.h"

struct exporter {
    const struct profile *profile;
    struct output *out;
    struct json json;
    uint32_t *numbers; /* speedscope's, by the profile's frames */
    u32_vec stack, last_stack;
};

static void add_frames(struct exporter *exporter, bool with_lines)
{
    const struct profile *profile = exporter->profile;
    struct json *json = &exporter->json;
    CLEANUP(idmap_deinit) struct idmap known = {0};
    AUTO_BUF struct buf name = {0};
    json_begin_object(json, "shared");
    json_begin_array(json, "frames");
    for (size_t i = 1; i < profile->frames.count; i++) {
        const struct profile_frame frame = profile->frames.items[i];
        const struct profile_function *function = &profile->functions.items[frame.function];
        const uint32_t line = with_lines ? frame.line : function->start_line;
        const uint64_t key = idmap_pair(frame.function, line);
        if (!idmap_get(&known, key)) {
            idmap_put(&known, key, known.count + 1);
            name.size = 0;
            add_frame_name(&name, profile, frame, with_lines ? NAME_WITH_LINE : 0);
            json_begin_object(json, NULL);
            json_string(json, "name", buf_text(&name));
            if (function->file)
                json_string(json, "file", profile_text(profile, function->file));
            if (line)
                json_integer(json, "line", line);
            json_end_object(json);
            output_spill(exporter->out);
        }
        exporter->numbers[i] = (uint32_t)idmap_get(&known, key) - 1;
    }
    json_end_array(json);
    json_end_object(json);
}

/* Leaves the frames in `exporter->stack`, innermost first. Returns whether they are as before. */
static bool expand(struct exporter *exporter, uint32_t stack)
{
    const struct profile *profile = exporter->profile;
    const u32_vec last = exporter->stack;
    exporter->stack = exporter->last_stack;
    exporter->last_stack = last;
    exporter->stack.count = 0;
    for (; stack; stack = profile->stacks.items[stack].parent) {
        const struct profile_location *location =
            &profile->locations.items[profile->stacks.items[stack].location];
        for (size_t i = location->frame_count; i-- > 0;)
            VEC_PUSH(&exporter->stack, exporter->numbers[location->first_frame + i]);
    }
    return last.count && last.count == exporter->stack.count &&
           memcmp(last.items, exporter->stack.items, last.count * sizeof *last.items) == 0;
}

static void add_thread(struct exporter *exporter, const uint32_t *samples, size_t count)
{
    const struct profile *profile = exporter->profile;
    struct json *json = &exporter->json;
    const size_t value = profile->default_value;
    const char *unit = profile_text(profile, profile->value_types[value].unit);
    AUTO_FREE char *name =
        thread_title(profile, &profile->threads.items[profile->samples.items[samples[0]].thread]);
    json_begin_object(json, NULL);
    json_string(json, "type", "sampled");
    json_string(json, "name", name);
    json_string(json, "unit",
                profile_value_is_time(profile, value) || strcmp(unit, "bytes") == 0 ? unit
                                                                                    : "none");

    AUTO_VEC VEC(int64_t) weights = {0};
    int64_t total = 0;
    exporter->stack.count = 0;
    json_begin_array(json, "samples");
    for (size_t i = 0; i < count; i++) {
        if (!expand(exporter, profile->samples.items[samples[i]].stack) || !weights.count) {
            json_begin_array(json, NULL);
            for (size_t frame = exporter->stack.count; frame-- > 0;)
                json_integer(json, NULL, exporter->stack.items[frame]);
            json_end_array(json);
            VEC_PUSH(&weights, 0);
            output_spill(exporter->out);
        }
        VEC_LAST(&weights) =
            value_add(VEC_LAST(&weights), profile_values(profile, samples[i])[value]);
        total = value_add(total, profile_values(profile, samples[i])[value]);
    }
    json_end_array(json);
    const int64_t scale = profile_value_scale(profile, value);
    json_begin_array(json, "weights");
    VEC_FOR (weight, &weights)
        json_scaled(json, NULL, *weight, scale);
    json_end_array(json);
    json_integer(json, "startValue", 0);
    json_scaled(json, "endValue", total, scale);
    json_end_object(json);
}

void speedscope_write(const struct profile *profile, const char *title, bool with_lines,
                      struct output *out)
{
    AUTO_FREE uint32_t *numbers = NEW_ARRAY(uint32_t, profile->frames.count);
    struct exporter exporter = {
        .profile = profile, .out = out, .json.out = &out->buf, .numbers = numbers};
    struct json *json = &exporter.json;
    json_begin_object(json, NULL);
    json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(json, "name", title);
    json_string(json, "exporter", PACKAGE_STRING);
    add_frames(&exporter, with_lines);

    AUTO_VEC u32_vec order = {0};
    timeline_order(profile, &order);
    size_t busiest = 0, most_samples = 0;
    json_begin_array(json, "profiles");
    for (size_t first = 0, end, index = 0; first < order.count; first = end, index++) {
        end = timeline_thread_end(profile, &order, first);
        add_thread(&exporter, order.items + first, end - first);
        busiest = end - first > most_samples ? index : busiest;
        most_samples = MAX(most_samples, end - first);
    }
    json_end_array(json);
    json_integer(json, "activeProfileIndex", (int64_t)busiest);
    json_end_object(json);
    VEC_FREE(&exporter.stack);
    VEC_FREE(&exporter.last_stack);
}

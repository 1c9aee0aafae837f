#include "format/exchange/firefox.h"

#include "format/base/clock.h"
#include "format/base/json.h"
#include "format/event/event.h"
#include "format/profile/frame_category.h"
#include "format/profile/frame_name.h"
#include "format/profile/timeline.h"
#include "format/profile/values.h"

/* The viewer upgrades what is older than its own, and refuses what is newer. */
#define GECKO_VERSION 27
#define PROCESSED_VERSION 47
/* A long wait is cut into pieces, so that a selected range gets its part: so many for the whole. */
#define PIECES_OF_TIMELINE 1000
#define NONE (-1)

/* Each thread has tables of its own, which are written by column. */
enum column {
    SAMPLE_STACK,
    SAMPLE_TIME,
    SAMPLE_WEIGHT,
    SAMPLE_CPU_TIME,
    STACK_PREFIX,
    STACK_FRAME,
    STACK_CATEGORY,
    FRAME_FUNCTION,
    FRAME_LINE,
    FRAME_INLINE_DEPTH,
    FRAME_CATEGORY,
    FUNC_NAME,
    FUNC_FILE,
    FUNC_LINE,
    FUNC_RESOURCE,
    FUNC_IS_SCRIPT,
    RESOURCE_LIBRARY,
    RESOURCE_NAME,
    COLUMN_COUNT,
};

struct thread_tables {
    const struct profile *profile;
    VEC(int64_t) columns[COLUMN_COUNT];
    struct strtab strings;
    /* One more than each row, by the profile's index or by the row's contents. */
    struct idmap of_stack, stacks, frames, functions, resources;
};

static void thread_tables_deinit(struct thread_tables *tables)
{
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        VEC_FREE(&tables->columns[i]);
    strtab_deinit(&tables->strings);
    struct idmap *const maps[] = {&tables->of_stack, &tables->stacks, &tables->frames,
                                  &tables->functions, &tables->resources};
    for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
        idmap_deinit(maps[i]);
}

static void put(struct thread_tables *tables, enum column column, int64_t value)
{
    VEC_PUSH(&tables->columns[column], value);
}

/* Returns whether the row is new, and its columns are still to be put. */
static bool find_row(struct idmap *rows, uint64_t key, int64_t *row)
{
    const bool is_new = !idmap_get(rows, key);
    if (is_new)
        idmap_put(rows, key, rows->count + 1);
    *row = (int64_t)idmap_get(rows, key) - 1;
    return is_new;
}

static int64_t resource_row(struct thread_tables *tables, uint32_t module)
{
    int64_t row = NONE;
    if (module && find_row(&tables->resources, module, &row)) {
        put(tables, RESOURCE_LIBRARY, module - 1);
        put(tables, RESOURCE_NAME,
            strtab_intern(&tables->strings, module_name(tables->profile, module)));
    }
    return row;
}

static int64_t function_row(struct thread_tables *tables, uint32_t id)
{
    const struct profile *profile = tables->profile;
    const struct profile_function *function = &profile->functions.items[id];
    int64_t row;
    if (!find_row(&tables->functions, id, &row))
        return row;
    AUTO_BUF struct buf name = {0};
    add_function_name(&name, profile, function);
    put(tables, FUNC_NAME, strtab_intern(&tables->strings, buf_text(&name)));
    put(tables, FUNC_FILE,
        function->file
            ? (int64_t)strtab_intern(&tables->strings, profile_text(profile, function->file))
            : NONE);
    put(tables, FUNC_LINE, function->start_line ? (int64_t)function->start_line : NONE);
    put(tables, FUNC_RESOURCE, resource_row(tables, function->module));
    put(tables, FUNC_IS_SCRIPT, function->kind == FUNCTION_SCRIPT);
    return row;
}

static int64_t push_frame(struct thread_tables *tables, int64_t prefix, struct profile_frame frame,
                          size_t inline_depth)
{
    const enum frame_category category = frame_category_of(tables->profile, frame.function);
    int64_t frame_row, stack_row;
    if (find_row(&tables->frames, idmap_pair(frame.function, frame.line << 1 | (inline_depth > 0)),
                 &frame_row)) {
        put(tables, FRAME_FUNCTION, function_row(tables, frame.function));
        put(tables, FRAME_LINE, frame.line ? (int64_t)frame.line : NONE);
        put(tables, FRAME_INLINE_DEPTH, inline_depth > 0);
        put(tables, FRAME_CATEGORY, category);
    }
    if (find_row(&tables->stacks, idmap_pair((uint32_t)prefix, (uint32_t)frame_row), &stack_row)) {
        put(tables, STACK_PREFIX, prefix);
        put(tables, STACK_FRAME, frame_row);
        put(tables, STACK_CATEGORY, category);
    }
    return stack_row;
}

static int64_t stack_row(struct thread_tables *tables, uint32_t stack)
{
    const struct profile *profile = tables->profile;
    AUTO_VEC u32_vec pending = {0};
    for (; stack && !idmap_get(&tables->of_stack, stack);
         stack = profile->stacks.items[stack].parent)
        VEC_PUSH(&pending, stack);
    int64_t row = (int64_t)idmap_get(&tables->of_stack, stack) - 1;
    while (pending.count) {
        stack = pending.items[--pending.count];
        const struct profile_location *location =
            &profile->locations.items[profile->stacks.items[stack].location];
        for (size_t i = 0; i < location->frame_count; i++)
            row = push_frame(tables, row, profile_frames(profile, location)[i], i);
        idmap_put(&tables->of_stack, stack, (uintptr_t)(row + 1));
    }
    return row;
}

static uint64_t interval_of(const struct profile *profile)
{
    return profile->origin.frequency ? MAX(SECOND / profile->origin.frequency, MICROSECOND)
                                     : MILLISECOND;
}

static void add_sample(struct thread_tables *tables, uint32_t index)
{
    const struct profile *profile = tables->profile;
    const int64_t weight = profile_values(profile, index)[profile->default_value];
    const bool waits = profile_wait_of(profile, index) > 0;
    const bool has_times = !(profile->origin.flags & RECORDED_WITHOUT_TIMES);
    const size_t count = tables->columns[SAMPLE_TIME].count;
    int64_t last = count ? VEC_LAST(&tables->columns[SAMPLE_TIME]) : 0;
    /* Without times, samples are only laid side by side. */
    const int64_t end = has_times ? (int64_t)(profile_time_of(profile, index) & INT64_MAX)
                                  : (int64_t)(count * MILLISECOND);
    const int64_t length = has_times ? MIN(profile_wait_of(profile, index), end) : 0;
    const uint64_t piece_length =
        MAX(interval_of(profile), profile->quality.figures[QUALITY_WALL_TIME] / PIECES_OF_TIMELINE);
    const int64_t pieces =
        (int64_t)CLAMP((uint64_t)length / piece_length, 1U, (uint64_t)PIECES_OF_TIMELINE);
    const int64_t stack = stack_row(tables, profile->samples.items[index].stack);
    for (int64_t left = pieces; left-- > 0;) {
        last = MAX(last, end - length / pieces * left);
        put(tables, SAMPLE_STACK, stack);
        put(tables, SAMPLE_TIME, last);
        put(tables, SAMPLE_WEIGHT, weight / pieces + (left ? 0 : weight % pieces));
        put(tables, SAMPLE_CPU_TIME, waits ? 0 : weight);
    }
}

static void add_column(struct json *json, const char *key, const struct thread_tables *tables,
                       enum column column, int64_t scale)
{
    json_begin_array(json, key);
    VEC_FOR (value, &tables->columns[column]) {
        if (column == FUNC_IS_SCRIPT)
            json_bool(json, NULL, *value);
        else if (*value == NONE && column != FUNC_RESOURCE)
            json_null(json, NULL);
        else
            json_scaled(json, NULL, *value, scale);
    }
    json_end_array(json);
}

/* A column of a table: from the thread's, or else all the same. */
struct column_spec {
    const char *key;
    enum column source;
    const char *constant;
};

static void add_table(struct json *json, const char *key, const struct thread_tables *tables,
                      const struct column_spec *specs)
{
    const size_t length = specs->constant ? 0 : tables->columns[specs->source].count;
    json_begin_object(json, key);
    for (const struct column_spec *spec = specs; spec->key; spec++) {
        if (!spec->constant) {
            add_column(json, spec->key, tables, spec->source, 1);
            continue;
        }
        json_begin_array(json, spec->key);
        for (size_t i = 0; i < length; i++)
            json_literal(json, NULL, spec->constant);
        json_end_array(json);
    }
    json_integer(json, "length", (int64_t)length);
    json_end_object(json);
}

static void add_tables(struct json *json, const struct thread_tables *tables)
{
    static const struct {
        const char *key;
        struct column_spec columns[11];
    } all[] = {
        {"stackTable",
         {{"frame", STACK_FRAME, NULL},
          {"prefix", STACK_PREFIX, NULL},
          {"category", STACK_CATEGORY, NULL},
          {"subcategory", 0, "0"}}},
        {"frameTable",
         {{"func", FRAME_FUNCTION, NULL},
          {"line", FRAME_LINE, NULL},
          {"inlineDepth", FRAME_INLINE_DEPTH, NULL},
          {"category", FRAME_CATEGORY, NULL},
          {"subcategory", 0, "0"},
          {"address", 0, "-1"},
          {"nativeSymbol", 0, "null"},
          {"innerWindowID", 0, "null"},
          {"implementation", 0, "null"},
          {"column", 0, "null"}}},
        {"funcTable",
         {{"name", FUNC_NAME, NULL},
          {"fileName", FUNC_FILE, NULL},
          {"lineNumber", FUNC_LINE, NULL},
          {"resource", FUNC_RESOURCE, NULL},
          {"isJS", FUNC_IS_SCRIPT, NULL},
          {"relevantForJS", 0, "false"},
          {"columnNumber", 0, "null"}}},
        {"resourceTable",
         {{"lib", RESOURCE_LIBRARY, NULL},
          {"name", RESOURCE_NAME, NULL},
          {"host", 0, "null"},
          {"type", 0, "1"}}},
        {"nativeSymbols",
         {{"libIndex", 0, ""}, {"address", 0, ""}, {"name", 0, ""}, {"functionSize", 0, ""}}},
        {"markers",
         {{"data", 0, ""},
          {"name", 0, ""},
          {"startTime", 0, ""},
          {"endTime", 0, ""},
          {"phase", 0, ""},
          {"category", 0, ""}}},
    };
    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        add_table(json, all[i].key, tables, all[i].columns);
    json_begin_array(json, "stringArray");
    for (uint32_t i = 0; i < strtab_count(&tables->strings); i++)
        json_string(json, NULL, strtab_text(&tables->strings, i));
    json_end_array(json);
}

static void add_samples(struct json *json, const struct thread_tables *tables)
{
    const struct profile *profile = tables->profile;
    const size_t value = profile->default_value;
    const bool is_time = profile_value_is_time(profile, value);
    const bool is_bytes =
        strcmp(profile_text(profile, profile->value_types[value].unit), "bytes") == 0;
    json_begin_object(json, "samples");
    add_column(json, "stack", tables, SAMPLE_STACK, 1);
    add_column(json, "time", tables, SAMPLE_TIME, MILLISECOND);
    add_column(json, "weight", tables, SAMPLE_WEIGHT,
               is_time ? (int64_t)MILLISECOND : profile_value_scale(profile, value));
    json_string(json, "weightType", is_time ? "tracing-ms" : is_bytes ? "bytes" : "samples");
    if (is_time && !(profile->origin.flags & RECORDED_WITHOUT_TIMES))
        add_column(json, "threadCPUDelta", tables, SAMPLE_CPU_TIME, 1);
    json_integer(json, "length", (int64_t)tables->columns[SAMPLE_STACK].count);
    json_end_object(json);
}

static void add_thread(struct json *json, const struct profile *profile, const uint32_t *samples,
                       size_t count, struct idmap *tids)
{
    const struct profile_thread *thread =
        &profile->threads.items[profile->samples.items[samples[0]].thread];
    const struct profile_process *process = &profile->processes.items[thread->process];
    CLEANUP(thread_tables_deinit) struct thread_tables tables = {.profile = profile};
    for (size_t i = 0; i < count; i++)
        add_sample(&tables, samples[i]);

    /* An ID must be unique, but goes on after an exec and may be used again. */
    const uintptr_t uses = idmap_get(tids, thread->tid);
    idmap_put(tids, thread->tid, uses + 1);
    AUTO_FREE char *pid = xasprintf("%u", process->pid);
    AUTO_FREE char *tid = xasprintf(uses ? "%u.%zu" : "%u", thread->tid, (size_t)uses);
    json_begin_object(json, NULL);
    json_string(json, "name", thread->name ? profile_text(profile, thread->name) : "all");
    json_string(json, "processName", process->name ? profile_text(profile, process->name) : "all");
    json_string(json, "processType", "default");
    json_bool(json, "isMainThread", thread->tid == process->pid && !uses);
    json_string(json, "pid", pid);
    json_string(json, "tid", tid);
    json_integer(json, "processStartupTime", 0);
    json_null(json, "processShutdownTime");
    json_integer(json, "registerTime", 0);
    json_null(json, "unregisterTime");
    json_literal(json, "pausedRanges", "[]");
    add_samples(json, &tables);
    add_tables(json, &tables);
    json_end_object(json);
}

static void add_quality(struct json *json, const text_vec *header)
{
    json_begin_array(json, "extra");
    json_begin_object(json, NULL);
    json_string(json, "label", "Quality");
    json_begin_array(json, "entries");
    for (size_t i = 1; i < header->count; i++) {
        json_begin_object(json, NULL);
        json_string(json, "label", "sprof");
        json_string(json, "format", "string");
        json_string(json, "value", header->items[i]);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
}

static void add_meta(struct json *json, const struct profile *profile, const text_vec *header)
{
    json_begin_object(json, "meta");
    json_integer(json, "version", GECKO_VERSION);
    json_integer(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_string(json, "product", header->items[0]);
    json_scaled(json, "interval", (int64_t)interval_of(profile), MILLISECOND);
    json_integer(json, "startTime", (int64_t)(profile->origin.unix_time / MILLISECOND));
    json_integer(json, "processType", 0);
    json_integer(json, "stackwalk", 1);
    json_bool(json, "symbolicated", true);
    json_bool(json, "usesOnlyOneStackType", true);
    json_bool(json, "sourceCodeIsNotOnSearchfox", true);
    json_literal(json, "sampleUnits",
                 "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
    json_literal(json, "markerSchema", "[]");
    json_begin_array(json, "categories");
    for (size_t i = 0; i < CATEGORY_OWN; i++) {
        json_begin_object(json, NULL);
        json_string(json, "name", frame_categories[i].name);
        json_string(json, "color", frame_categories[i].firefox_colour);
        json_literal(json, "subcategories", "[\"Other\"]");
        json_end_object(json);
    }
    json_end_array(json);
    add_quality(json, header);
    json_end_object(json);
}

static void add_libraries(struct json *json, const struct profile *profile)
{
    json_begin_array(json, "libs");
    for (uint32_t i = 1; i < profile->modules.count; i++) {
        const struct profile_module *module = &profile->modules.items[i];
        json_begin_object(json, NULL);
        json_string(json, "name", module_name(profile, i));
        json_string(json, "debugName", module_name(profile, i));
        json_string(json, "path", profile_text(profile, module->path));
        json_string(json, "debugPath", profile_text(profile, module->path));
        json_string(json, "breakpadId", "");
        json_string(json, "codeId", profile_text(profile, module->build_id));
        json_string(json, "arch", profile_text(profile, profile->origin.cpu));
        json_end_object(json);
    }
    json_end_array(json);
}

void firefox_write(const struct profile *profile, const text_vec *header, struct output *out)
{
    struct json json = {.out = &out->buf};
    json_begin_object(&json, NULL);
    add_meta(&json, profile, header);
    add_libraries(&json, profile);
    AUTO_VEC u32_vec order = {0};
    timeline_order(profile, &order);
    CLEANUP(idmap_deinit) struct idmap tids = {0};
    json_begin_array(&json, "threads");
    for (size_t first = 0, end; first < order.count; first = end) {
        end = timeline_thread_end(profile, &order, first);
        add_thread(&json, profile, order.items + first, end - first, &tids);
        output_spill(out);
    }
    json_end_array(&json);
    json_end_object(&json);
}

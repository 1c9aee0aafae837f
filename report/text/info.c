#include "report/text/info.h"

#include "format/base/clock.h"
#include "format/base/text.h"
#include "format/base/units.h"
#include "format/event/event.h"
#include "format/profile/events.h"
#include "report/text/quality/findings.h"
#include "report/text/quality_text.h"
#include "report/text/value_text.h"

struct census {
    uint64_t *thread_samples;
    bool *has_further_events;  /* by thread */
    size_t processes, threads; /* with samples; an exec makes no new one */
};

static void census_deinit(struct census *census)
{
    free(census->thread_samples);
    free(census->has_further_events);
}

static struct census take_census(const struct profile *profile)
{
    struct census census = {.thread_samples = NEW_ARRAY(uint64_t, profile->threads.count),
                            .has_further_events = NEW_ARRAY(bool, profile->threads.count)};
    CLEANUP(idmap_deinit) struct idmap pids = {0};
    CLEANUP(idmap_deinit) struct idmap tids = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        const uint32_t id = profile->samples.items[i].thread;
        const struct profile_thread *thread = &profile->threads.items[id];
        census.thread_samples[id] +=
            (uint64_t)profile_values(profile, i)[profile_count_value(profile)];
        for (size_t value = 0; value < profile->value_count; value++)
            census.has_further_events[id] |=
                profile_values(profile, i)[value] && profile_is_further_event(profile, value);
        idmap_put(&pids, profile->processes.items[thread->process].pid, true);
        idmap_put(&tids, thread->tid, true);
    }
    census.processes = pids.count;
    census.threads = tids.count;
    return census;
}

static struct short_text format_date(uint64_t unix_time)
{
    struct short_text text = {0};
    const time_t seconds = (time_t)(unix_time / SECOND);
    struct tm parts;
    if (unix_time && gmtime_r(&seconds, &parts))
        strftime(text.text, sizeof text.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return text;
}

static const char *unwind_method(const struct profile *profile)
{
    return profile->origin.flags & RECORDED_FRAME_POINTERS ? "fp" : "dwarf";
}

PRINTF_LIKE(3) static void add_row(struct buf *out, const char *heading, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    buf_printf(out, "%-12s", heading);
    text_add_printable(out, text);
    buf_add_byte(out, '\n');
}

static void add_module_rows(const struct profile *profile, struct buf *out)
{
    AUTO_QUALITY_SHARES struct quality_shares shares;
    quality_shares_init(&shares, all_of(profile));
    for (uint32_t i = 1; i < profile->modules.count; i++) {
        const struct profile_module *module = &profile->modules.items[i];
        add_row(out, i == 1 ? "Modules" : "", "%s%s%s", profile_text(profile, module->path),
                module->build_id ? "  " : "", profile_text(profile, module->build_id));
        if (module->unnamed_samples)
            add_row(out, "", "  %s samples unnamed", format_count(module->unnamed_samples).text);
        if (module->truncated_samples)
            add_row(out, "", "  %s samples truncated here",
                    format_count(module->truncated_samples).text);
        AUTO_FREE char *advice = module_advice(&shares, i);
        if (advice)
            add_row(out, "", "  %s", advice);
    }
}

static void add_recording_rows(const struct profile *profile, const char *title, struct buf *out)
{
    const struct profile_origin *origin = &profile->origin;
    const uint64_t *figures = profile->quality.figures;
    CLEANUP(census_deinit) struct census census = take_census(profile);
    add_row(out, "Command", "%s%s", title, origin->flags & RECORDED_ATTACHED ? " (attached)" : "");
    add_row(out, "Recorded", "%s by sprof %s, on Linux %s, %s", format_date(origin->unix_time).text,
            profile_text(profile, origin->sprof_version),
            profile_text(profile, origin->kernel_release), profile_text(profile, origin->cpu));
    add_row(out, "Sampling", "%s%s%s by %s, %s, unwinding by %s",
            profile_text(profile, origin->event_name),
            profile_has_waits(profile) ? " and waiting" : "",
            format_pace(profile, profile_count_value(profile)).text,
            profile_text(profile, origin->sampler),
            origin->flags & RECORDED_KERNEL ? "with kernel frames" : "without kernel frames",
            unwind_method(profile));
    for (size_t value = 0; value < profile->value_count; value++)
        if (profile_is_further_event(profile, value))
            add_row(out, "", "%s%s", profile_pace_of(profile, value).name,
                    format_pace(profile, value).text);
    add_row(out, "Time", "%s wall, %s CPU; the recorder used %s",
            format_duration(figures[QUALITY_WALL_TIME]).text,
            format_duration(figures[QUALITY_CPU_TIME]).text,
            format_duration(figures[QUALITY_RECORDER_CPU_TIME]).text);
    add_row(out, "Samples", "%s, from %zu thread%s in %zu process%s",
            format_count(figures[QUALITY_SAMPLES]).text, census.threads,
            census.threads == 1 ? "" : "s", census.processes, census.processes == 1 ? "" : "es");
    add_row(out, "File", "%s, format version %u", format_size(figures[QUALITY_FILE_BYTES]).text,
            origin->format_version);
}

static void add_foreign_rows(const struct profile *profile, const struct quality_text *quality,
                             struct buf *out)
{
    if (quality->title[0])
        add_row(out, "Command", "%s", quality->title);
    add_row(out, "Profile", "%s", quality->overview);
    for (size_t i = 0; i < profile->value_count; i++)
        add_row(out, i ? "" : "Values", "%s: %s",
                profile_text(profile, profile->value_types[i].name),
                format_value(profile, i, profile_total(profile, i)).text);
}

void info_write_text(const struct profile *profile, struct buf *out)
{
    AUTO_QUALITY_TEXT struct quality_text quality;
    quality_text_init(&quality, profile);
    if (profile->origin.flags & RECORDED_ELSEWHERE)
        add_foreign_rows(profile, &quality, out);
    else
        add_recording_rows(profile, quality.title, out);
    add_row(out, "Quality", "%s", quality.shares);
    VEC_FOR (finding, &quality.findings)
        add_row(out, "", "%s", *finding);
    add_module_rows(profile, out);
}

static void add_count(struct json *json, const char *key, uint64_t count)
{
    json_integer(json, key, (int64_t)MIN(count, (uint64_t)INT64_MAX));
}

static void add_seconds(struct json *json, const char *key, uint64_t time)
{
    json_number(json, key, (double)time / SECOND);
}

void info_add_quality_json(const struct profile *profile, struct json *json)
{
    const uint64_t *figures = profile->quality.figures;
    AUTO_QUALITY_SHARES struct quality_shares shares;
    quality_shares_init(&shares, all_of(profile));
    json_begin_object(json, "quality");
    json_bool(json, "known", profile_knows_quality(profile));
    json_bool(json, "complete", !figures[QUALITY_UNFINISHED] && !figures[QUALITY_DAMAGED_BYTES]);
    json_number(json, "lost", shares.lost);
    json_number(json, "truncated", shares.truncated);
    json_number(json, "guessed", shares.guessed);
    json_number(json, "unnamed", shares.unnamed);
    json_number(json, "not_sampled", shares.not_sampled);
    add_count(json, "lost_samples", figures[QUALITY_LOST_SAMPLES]);
    add_count(json, "lost_records", figures[QUALITY_LOST_RECORDS]);
    add_count(json, "throttles", figures[QUALITY_THROTTLES]);
    add_count(json, "joined_samples", figures[QUALITY_JOINED]);
    add_count(json, "not_held_samples", figures[QUALITY_SCRIPT_LATE]);
    add_count(json, "damaged_samples", figures[QUALITY_DAMAGED_SAMPLES]);
    add_count(json, "unreadable_bytes",
              figures[QUALITY_DAMAGED_BYTES] + figures[QUALITY_CUT_BYTES]);
    json_begin_object(json, "truncated_samples");
    for (int cause = FIRST_TRUNCATION; cause <= LAST_TRUNCATION; cause++)
        add_count(json, truncation_name(cause), figures[cause]);
    json_end_object(json);
    AUTO_QUALITY_TEXT struct quality_text text;
    quality_text_describe(&text, &shares);
    json_begin_array(json, "findings");
    VEC_FOR (finding, &text.findings)
        json_string(json, NULL, *finding);
    json_end_array(json);
    json_end_object(json);
}

void info_add_events_json(const struct profile *profile, struct json *json)
{
    if (!profile_has_several_events(profile))
        return;
    json_begin_array(json, "events");
    for (size_t value = 0; value < profile->value_count; value++) {
        if (!profile_value_is_event(profile, value))
            continue;
        const struct event_pace pace = profile_pace_of(profile, value);
        json_begin_object(json, NULL);
        json_string(json, "value", profile_text(profile, profile->value_types[value].name));
        json_string(json, "event", pace.name);
        json_string(json, "unit", profile_text(profile, profile->value_types[value].unit));
        json_integer(json, "total", profile_total(profile, value));
        add_count(json, "samples", profile->quality.events[value][PER_EVENT_SAMPLES]);
        add_count(json, "frequency", pace.frequency);
        json_integer(json, "period", profile_period_of(profile, value));
        json_end_object(json);
    }
    json_end_array(json);
}

static void add_threads_json(const struct profile *profile, struct json *json)
{
    CLEANUP(census_deinit) struct census census = take_census(profile);
    json_begin_array(json, "threads");
    for (size_t i = 1; i < profile->threads.count; i++) {
        const struct profile_thread *thread = &profile->threads.items[i];
        const struct profile_process *process = &profile->processes.items[thread->process];
        if (!census.thread_samples[i] && !census.has_further_events[i])
            continue;
        json_begin_object(json, NULL);
        json_integer(json, "pid", process->pid);
        json_integer(json, "tid", thread->tid);
        json_string(json, "process", profile_text(profile, process->name));
        json_string(json, "name", profile_text(profile, thread->name));
        add_count(json, "samples", census.thread_samples[i]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void add_modules_json(const struct profile *profile, struct json *json)
{
    AUTO_QUALITY_SHARES struct quality_shares shares;
    quality_shares_init(&shares, all_of(profile));
    json_begin_array(json, "modules");
    for (uint32_t i = 1; i < profile->modules.count; i++) {
        const struct profile_module *module = &profile->modules.items[i];
        json_begin_object(json, NULL);
        json_string(json, "path", profile_text(profile, module->path));
        json_string(json, "build_id", profile_text(profile, module->build_id));
        add_count(json, "unnamed_samples", module->unnamed_samples);
        add_count(json, "truncated_samples", module->truncated_samples);
        AUTO_FREE char *advice = module_advice(&shares, i);
        json_string(json, "advice", advice ? advice : "");
        json_end_object(json);
    }
    json_end_array(json);
}

/* With its waits, as they go with the members that name its rate. */
static uint64_t samples_of_first_event(const struct profile *profile)
{
    uint64_t samples = profile->quality.figures[QUALITY_SAMPLES];
    for (size_t value = 0; value < profile->value_count; value++)
        if (profile_is_further_event(profile, value))
            samples = excess(samples, profile->quality.events[value][PER_EVENT_SAMPLES]);
    return samples;
}

void info_add_json(const struct profile *profile, struct json *json)
{
    const struct profile_origin *origin = &profile->origin;
    const uint64_t *figures = profile->quality.figures;
    json_string(json, "command", profile_text(profile, origin->command));
    json_bool(json, "attached", origin->flags & RECORDED_ATTACHED);
    json_string(json, "started", format_date(origin->unix_time).text);
    json_string(json, "sprof_version", profile_text(profile, origin->sprof_version));
    json_string(json, "kernel_release", profile_text(profile, origin->kernel_release));
    json_string(json, "cpu", profile_text(profile, origin->cpu));
    json_string(json, "sampler", profile_text(profile, origin->sampler));
    json_string(json, "event", profile_text(profile, origin->event_name));
    add_count(json, "frequency", origin->frequency);
    json_integer(json, "period", profile->period);
    json_string(json, "unwind", unwind_method(profile));
    json_bool(json, "wall", profile_has_waits(profile));
    json_bool(json, "kernel", origin->flags & RECORDED_KERNEL);
    add_count(json, "samples", samples_of_first_event(profile));
    add_seconds(json, "wall_seconds", figures[QUALITY_WALL_TIME]);
    add_seconds(json, "cpu_seconds", figures[QUALITY_CPU_TIME]);
    add_seconds(json, "recorder_cpu_seconds", figures[QUALITY_RECORDER_CPU_TIME]);
    json_integer(json, "format_version", origin->format_version);
    add_count(json, "file_bytes", figures[QUALITY_FILE_BYTES]);
    info_add_quality_json(profile, json);
    info_add_events_json(profile, json);
    add_threads_json(profile, json);
    add_modules_json(profile, json);
}

#include "report/text/owner_report.h"

#include <stdio.h>

#include "format/base/clock.h"
#include "format/event/event.h"
#include "format/profile/processes.h"
#include "format/profile/values.h"
#include "report/query/owners/owner_costs.h"
#include "report/text/event_columns.h"
#include "report/text/json_report.h"
#include "report/text/value_text.h"

struct lifetime {
    bool has_start, has_length;
    int64_t start;   /* since the profile's, so negative for one that was there already */
    uint64_t length; /* of the part that lies within what is shown */
};

static struct lifetime lifetime_of(const struct profile *profile, const struct owner *owner,
                                   const struct text_options *options)
{
    const struct profile_process *process = &profile->processes.items[owner->process];
    if (!owner->end || profile->origin.flags & RECORDED_WITHOUT_TIMES)
        return (struct lifetime){0};
    int64_t start = process->start ? process_time_since_start(profile, process->start) : 0;
    /* A command is forked before sprof is ready, and waits until then. */
    if (!(profile->origin.flags & (RECORDED_ATTACHED | RECORDED_ELSEWHERE)))
        start = MAX(start, 0);
    const uint64_t end = (uint64_t)MAX(process_time_since_start(profile, owner->end), 0);
    return (struct lifetime){.has_start = process->start != 0,
                             .has_length = true,
                             .start = start,
                             .length = excess(options->to ? MIN(end, options->to) : end,
                                              MAX((uint64_t)MAX(start, 0), options->from))};
}

/* A server may have started months ago. */
static struct short_text format_start(int64_t start)
{
    static const struct {
        uint64_t seconds;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}};
    const uint64_t size = start < 0 ? -(uint64_t)start : (uint64_t)start;
    struct short_text text;
    snprintf(text.text, sizeof text.text, "%s%.30s", start < 0 ? "-" : "",
             format_duration(size).text);
    for (size_t i = 0; i < ARRAY_SIZE(units) && start < 0; i++) {
        if (size < 2 * units[i].seconds * SECOND)
            continue;
        snprintf(text.text, sizeof text.text, "-%.0f %s",
                 (double)size / (double)(units[i].seconds * SECOND), units[i].name);
        break;
    }
    return text;
}

static const char *cost_heading(const struct profile *profile, size_t value)
{
    const enum value_role role = profile->value_types[value].role;
    if (profile_has_several_events(profile))
        return profile_text(profile, profile->value_types[value].name);
    return role == VALUE_CPU ? "CPU" : role == VALUE_WAIT ? "Waiting" : "Total";
}

static int cost_width(const struct event_columns *columns)
{
    return MAX(SHARE_WIDTH + columns->chosen_width,
               (int)strlen(cost_heading(columns->profile, columns->chosen)));
}

/* Among several events, it has a column like the others. */
static bool shows_cpu_too(const struct profile *profile, const struct text_options *options)
{
    const size_t cpu = profile_value_with_role(profile, VALUE_CPU);
    return cpu != NO_VALUE && cpu != options->value && !profile_has_several_events(profile);
}

static void write_heading(const struct event_columns *columns, const struct text_options *options,
                          struct buf *out)
{
    const struct profile *profile = columns->profile;
    AUTO_BUF struct buf heading = {0};
    text_add_printable(&heading, cost_heading(profile, options->value));
    buf_printf(out, "%*s  ", cost_width(columns), buf_text(&heading));
    event_columns_add_names(columns, out);
    if (shows_cpu_too(profile, options))
        buf_printf(out, "%8s  ", "CPU");
    if (options->owner == GROUP_BY_PROCESS)
        buf_printf(out, "%8s  %8s  %7s  ", "Wall", "Start", "PID");
    else if (options->owner == GROUP_BY_THREAD)
        buf_printf(out, "%7s  %7s  ", "PID", "TID");
    else if (options->owner != GROUP_BY_LABEL)
        buf_printf(out, "%9s  ", "Processes");
    buf_printf(out, "%s\n", row_heading(options));
}

static void write_row(const struct event_columns *columns, const struct text_options *options,
                      const struct owner *row, int64_t total, struct buf *out)
{
    const struct profile *profile = columns->profile;
    const size_t cpu = profile_value_with_role(profile, VALUE_CPU);
    const uint32_t pid = profile->processes.items[row->process].pid;
    buf_printf(out, "%6s %*s  ", format_percent(row->cost, total).text,
               cost_width(columns) - SHARE_WIDTH,
               format_value(profile, options->value, row->cost).text);
    event_columns_add_cells(columns, row->amounts, out);
    if (shows_cpu_too(profile, options))
        buf_printf(out, "%8s  ", format_value(profile, cpu, row->amounts[cpu]).text);
    if (options->owner == GROUP_BY_PROCESS) {
        const struct lifetime life = lifetime_of(profile, row, options);
        buf_printf(out, "%8s  %8s  %7.0u  ",
                   life.has_length ? format_duration(life.length).text : "-",
                   life.has_start ? format_start(life.start).text : "-", pid);
    } else if (options->owner == GROUP_BY_THREAD) {
        buf_printf(out, "%7.0u  %7.0u  ", pid, profile->threads.items[row->thread].tid);
    } else if (options->owner != GROUP_BY_LABEL) {
        buf_printf(out, "%9s  ", pid ? format_count(row->process_count).text : "-");
    }
    text_add_printable(out, row->name);
    buf_add_byte(out, '\n');
}

void owners_write_text(const struct profile *profile, const struct text_options *options,
                       struct output *out)
{
    CLEANUP(owners_deinit) struct owners owners;
    owners_init(&owners, profile, options->owner, options->label, options->value);
    const size_t count = owners.rows.count,
                 shown = options->rows ? MIN(options->rows, count) : count;
    const struct event_columns columns = event_columns_of(profile, options->value);
    text_write_header(profile, out);
    if (count)
        write_heading(&columns, options, &out->buf);
    else
        buf_add_text(&out->buf, "No samples.\n");
    for (size_t i = 0; i < shown; i++) {
        write_row(&columns, options, &owners.rows.items[i], owners.total, &out->buf);
        output_spill(out);
    }
    if (shown < count)
        buf_printf(&out->buf, "... and %s more; --top 0 shows all.\n",
                   format_count(count - shown).text);
}

static void add_text_or_null(struct json *json, const char *key, const struct profile *profile,
                             uint32_t string)
{
    if (string)
        json_string(json, key, profile_text(profile, string));
    else
        json_null(json, key);
}

static void add_seconds_or_null(struct json *json, const char *key, bool is_known, int64_t time)
{
    if (is_known)
        json_scaled(json, key, time, (int64_t)SECOND);
    else
        json_null(json, key);
}

static void add_process_json(const struct profile *profile, const struct text_options *options,
                             const struct owner *row, struct json *json)
{
    const struct profile_process *process = &profile->processes.items[row->process];
    const struct lifetime life = lifetime_of(profile, row, options);
    if (process->parent_pid)
        json_integer(json, "parent_pid", process->parent_pid);
    else
        json_null(json, "parent_pid");
    add_text_or_null(json, "command_line", profile, process->command_line);
    add_text_or_null(json, "cgroup", profile, process->cgroup);
    add_seconds_or_null(json, "start_seconds", life.has_start, life.start);
    add_seconds_or_null(json, "wall_seconds", life.has_length, (int64_t)life.length);
    json_bool(json, "ended", process->has_ended);
}

static void add_rows_json(const struct profile *profile, const struct text_options *options,
                          const struct owners *owners, struct json *json)
{
    const size_t cpu = profile_value_with_role(profile, VALUE_CPU);
    const struct event_columns columns = event_columns_of(profile, options->value);
    json_begin_array(json, "rows");
    for (size_t i = 0; i < owners->rows.count && (!options->rows || i < options->rows); i++) {
        const struct owner *row = &owners->rows.items[i];
        const struct profile_process *process = &profile->processes.items[row->process];
        json_begin_object(json, NULL);
        json_string(json, "name", row->name);
        json_integer(json, "self", row->cost);
        json_integer(json, "total", row->cost);
        add_seconds_or_null(json, "cpu_seconds",
                            cpu != NO_VALUE && profile_value_is_time(profile, cpu),
                            cpu == NO_VALUE ? 0 : row->amounts[cpu]);
        event_columns_add_json(&columns, row->amounts, row->amounts, json);
        if (options->owner == GROUP_BY_PROCESS || options->owner == GROUP_BY_THREAD) {
            json_integer(json, "pid", process->pid);
            json_string(json, "process", profile_text(profile, process->name));
        } else if (options->owner != GROUP_BY_LABEL) {
            json_integer(json, "processes", (int64_t)row->process_count);
        }
        if (options->owner == GROUP_BY_PROCESS)
            add_process_json(profile, options, row, json);
        else if (options->owner == GROUP_BY_THREAD)
            json_integer(json, "tid", profile->threads.items[row->thread].tid);
        json_end_object(json);
    }
    json_end_array(json);
}

void owners_write_json(const struct profile *profile, const struct text_options *options,
                       struct output *out)
{
    CLEANUP(owners_deinit) struct owners owners;
    owners_init(&owners, profile, options->owner, options->label, options->value);
    struct json json = {.out = &out->buf, .indented = true};
    json_begin_report(profile, options->value, owners.total, &json);
    add_rows_json(profile, options, &owners, &json);
    json_end_object(&json);
}

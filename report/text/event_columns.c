#include "report/text/event_columns.h"

#include "report/text/quality/findings.h"
#include "report/text/value_text.h"

static char *name_of(const struct profile *profile, size_t value)
{
    return printable(profile_text(profile, profile->value_types[value].name));
}

/* A count is never wider than its total, but a time may be. */
static int width_of(const struct profile *profile, size_t value, int64_t total)
{
    return (int)MAX(strlen(format_value(profile, value, total).text),
                    profile_value_is_time(profile, value) ? strlen("1.00 ms") : strlen("Total"));
}

struct event_columns event_columns_of(const struct profile *profile, size_t chosen)
{
    struct event_columns columns = {.profile = profile,
                                    .chosen = chosen,
                                    .chosen_width = AMOUNT_WIDTH,
                                    .ipc = {NO_VALUE, NO_VALUE}};
    if (!profile_has_several_events(profile))
        return columns;
    columns.ipc = profile_ipc_values(profile);
    columns.chosen_width =
        MAX(AMOUNT_WIDTH, width_of(profile, chosen, profile_total(profile, chosen)));
    for (size_t value = 0; value < profile->value_count; value++) {
        const bool is_other = value != chosen && profile_value_is_event(profile, value);
        const int64_t total = is_other ? profile_total(profile, value) : 0;
        if (!total)
            continue;
        AUTO_FREE char *name = name_of(profile, value);
        columns.items[columns.count].value = value;
        columns.items[columns.count++].width =
            MAX(width_of(profile, value, total), (int)strlen(name));
    }
    return columns;
}

static bool has_ipc(const struct event_columns *columns)
{
    return columns->count && columns->ipc.cycles != NO_VALUE;
}

void event_columns_add_names(const struct event_columns *columns, struct buf *out)
{
    for (size_t i = 0; i < columns->count; i++) {
        AUTO_FREE char *name = name_of(columns->profile, columns->items[i].value);
        buf_printf(out, "%*s  ", columns->items[i].width, name);
    }
    if (has_ipc(columns))
        buf_printf(out, "%*s  ", IPC_WIDTH, "IPC");
}

void event_columns_add_captions(const struct event_columns *columns, const char *caption,
                                struct buf *out)
{
    for (size_t i = 0; i < columns->count; i++)
        buf_printf(out, "%*s  ", columns->items[i].width, caption);
    if (has_ipc(columns))
        buf_printf(out, "%*s  ", IPC_WIDTH, caption);
}

void event_columns_add_cells(const struct event_columns *columns, const int64_t *amounts,
                             struct buf *out)
{
    for (size_t i = 0; i < columns->count; i++) {
        const size_t value = columns->items[i].value;
        buf_printf(out, "%*s  ", columns->items[i].width,
                   format_value(columns->profile, value, amounts[value]).text);
    }
    if (has_ipc(columns)) {
        const struct short_text ipc = format_ipc(columns->profile, columns->ipc, amounts);
        buf_printf(out, "%*s  ", IPC_WIDTH, ipc.text[0] ? ipc.text : "-");
    }
}

static void add_ipc_json(struct ipc_values ipc, const char *key, const int64_t *amounts,
                         struct json *json)
{
    if (amounts[ipc.instructions] > 0 && amounts[ipc.cycles] > 0)
        json_number(json, key, (double)amounts[ipc.instructions] / (double)amounts[ipc.cycles]);
    else
        json_null(json, key);
}

void event_columns_add_json(const struct event_columns *columns, const int64_t *self,
                            const int64_t *total, struct json *json)
{
    const struct profile *profile = columns->profile;
    if (!profile_has_several_events(profile))
        return;
    json_begin_object(json, "events");
    for (size_t value = 0; value < profile->value_count; value++) {
        if (!profile_value_is_event(profile, value))
            continue;
        json_begin_object(json, profile_text(profile, profile->value_types[value].name));
        json_integer(json, "self", self[value]);
        json_integer(json, "total", total[value]);
        json_end_object(json);
    }
    json_end_object(json);
    if (columns->ipc.cycles == NO_VALUE)
        return;
    json_begin_object(json, "ipc");
    add_ipc_json(columns->ipc, "self", self, json);
    add_ipc_json(columns->ipc, "total", total, json);
    json_end_object(json);
}

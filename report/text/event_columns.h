/* The columns that a table gains where a profile has several events. */
#pragma once

#include "format/base/json.h"
#include "format/profile/events.h"

#define IPC_WIDTH 5
#define SHARE_WIDTH 7 /* with its gap */
#define AMOUNT_WIDTH 9

struct event_columns {
    const struct profile *profile;
    size_t chosen;
    int chosen_width; /* of its amounts */
    size_t count;     /* with none, the table is that of one event */
    struct {
        size_t value;
        int width;
    } items[MAX_VALUE_TYPES];
    struct ipc_values ipc;
};

/* One for each event but `chosen`, unless it is zero throughout. */
struct event_columns event_columns_of(const struct profile *profile, size_t chosen);

/* Each of these ends in a gap. `amounts` are by value. */
void event_columns_add_names(const struct event_columns *columns, struct buf *out);
void event_columns_add_captions(const struct event_columns *columns, const char *caption,
                                struct buf *out);
void event_columns_add_cells(const struct event_columns *columns, const int64_t *amounts,
                             struct buf *out);

/* A row's members "events" and "ipc", if there are several events. */
void event_columns_add_json(const struct event_columns *columns, const int64_t *self,
                            const int64_t *total, struct json *json);

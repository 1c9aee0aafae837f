/* What the rows of a weighed call tree cost in the profile's other events. */
#pragma once

#include "report/query/costs.h"

/* A zeroed one has none, as has that of a profile with one event. */
struct other_events {
    const struct calltree *tree;
    size_t chosen; /* the value that `tree` is weighed by */
    size_t count;
    size_t values[MAX_VALUE_TYPES];
    struct calltree twins[MAX_VALUE_TYPES]; /* each owns only its nodes */
};

/* Leaves out events that are zero throughout. It borrows the tree. `selector` may be NULL. */
void other_events_init(struct other_events *others, const struct calltree *tree, size_t chosen,
                       const struct selector *selector);
void other_events_deinit(struct other_events *others);
#define AUTO_OTHER_EVENTS CLEANUP(other_events_deinit)

/* By value. Only the chosen one and the other events are set. */
struct event_costs {
    int64_t self[MAX_VALUE_TYPES], total[MAX_VALUE_TYPES];
};

struct event_costs other_events_of_node(const struct other_events *others, uint32_t node);
struct event_costs other_events_of_frame_name(const struct other_events *others,
                                              uint32_t frame_name);

/* The largest share that the node's total has of any other event, from 0 to 1. */
double other_events_share(const struct other_events *others, uint32_t node);

/* Appends the children that only other events have. */
void other_events_add_children(const struct other_events *others, uint32_t node, u32_vec *children);

/* The other events' costs of a table's rows. A zeroed one is empty. */
struct event_table {
    const struct other_events *others;
    VEC(struct cost) costs; /* for each frame name, one for each event */
};

/*
 * The table is of all frame names, or with a `subject` of its neighbours. `rows` are those of the
 * chosen value, already in order; the rows that only other events have are appended to them.
 */
void event_table_fill(struct event_table *table, const struct other_events *others,
                      uint32_t subject, enum direction direction, cost_vec *rows);
void event_table_deinit(struct event_table *table);
#define AUTO_EVENT_TABLE CLEANUP(event_table_deinit)

struct event_costs event_table_row(const struct event_table *table, struct cost row);

/* As find_functions, but a function that only other events have is found too. */
MUST_CHECK struct error *other_events_find_functions(const struct other_events *others,
                                                     const char *name, u32_vec *frame_names);

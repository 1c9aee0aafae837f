/* The columns that several views share. */
#pragma once

#include "report/tui/view.h"

#define COST_WIDTH 17

/* A cost, if there is one, and its share of `whole`; when comparing, the cost and its change. */
void paint_cost(struct pen *pen, const struct workspace *workspace, int64_t before, int64_t now,
                int64_t whole);
void paint_cost_heading(struct pen *pen, const struct workspace *workspace, const char *title,
                        bool is_sorted);

/* The name as the user wants it, in `width` columns. */
void paint_name(struct pen *pen, const struct workspace *workspace, enum style style, int width,
                const char *name);

/* As many of the other events as leave room for a name, and instructions per cycle. */
void paint_events(struct pen *pen, const struct other_events *others, const int64_t *amounts);
void paint_events_heading(struct pen *pen, const struct other_events *others);

/* A table's row. */
struct table_row {
    const struct change *change;
    const struct event_costs *events;
    double bar; /* from 0 to 1 */
};

/* Self, a bar, total, name and module. Other events follow the cost that they show, with no bar. */
void paint_change(struct pen pen, const struct workspace *workspace, const struct tree_pair *pair,
                  struct table_row row, bool events_by_total);
void paint_change_heading(struct pen pen, const struct workspace *workspace,
                          const struct tree_pair *pair, const char *name, int sorted_by,
                          bool events_by_total);

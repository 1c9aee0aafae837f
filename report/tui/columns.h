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

/* A table's row: self, a bar of `bar` from 0 to 1, total, name and module. */
void paint_change(struct pen pen, const struct workspace *workspace, const struct calltree *tree,
                  const struct change *change, double bar);
void paint_change_heading(struct pen pen, const struct workspace *workspace, const char *name,
                          int sorted_by);

/* A view is a table of operations over a list of rows, with a cursor. */
#pragma once

#include "report/tui/grid.h"
#include "report/tui/keys.h"
#include "report/tui/workspace.h"

struct view;

struct hint {
    enum action action;
    const char *word;
};

/* The rows of the screen that a view has. */
struct area {
    struct grid *grid;
    int top, height;
};

/* All but `name`, `hints`, `rebuild`, `row_text` and one of the paints may be NULL. */
struct view_ops {
    const char *name;
    const struct hint *hints; /* ends with ACTION_NONE */
    /* Works out the rows, after anything that they depend on has changed. */
    void (*rebuild)(struct view *view);
    /* A list gives these two, and anything else `paint`. */
    void (*paint_heading)(struct view *view, struct pen pen);
    void (*paint_row)(struct view *view, size_t row, struct pen pen);
    void (*paint)(struct view *view, struct area area);
    /* False if the action is not the view's own. */
    bool (*act)(struct view *view, enum action action);
    /* After the cursor has moved to the row that was clicked, or for `paint`, instead. */
    void (*click)(struct view *view, int x, int y);
    /* What a search looks at. */
    const char *(*row_text)(const struct view *view, size_t row);
    /* The profile's function in that row, or 0. */
    uint32_t (*row_function)(const struct view *view, size_t row);
    /* A key to find the row by in the next profile, or 0 if the cursor is not to follow it. */
    uint64_t (*row_key)(const struct view *view, size_t row);
    /* Makes a row of something that a new search matches, if it can. */
    void (*reveal_match)(struct view *view);
    void (*deinit)(struct view *view);
};

/* Embed this first in the implementation. */
struct view {
    const struct view_ops *ops;
    struct workspace *workspace;
    size_t row_count, cursor, first_shown;
    int width;
    bool is_stale;
    uint64_t weights;    /* the workspace's count at the last rebuild */
    uint64_t wanted_key; /* of the row that the next rebuild puts the cursor on, or 0 */
    char *notice;        /* shown instead of rows, when there are none */
};

struct view *functions_view_create(void);
struct view *calls_view_create(void);
struct view *tree_view_create(void);
struct view *flame_view_create(void);
struct view *listing_view_create(bool assembly);
struct view *threads_view_create(void);
struct view *help_view_create(const text_vec *quality_lines);
void view_destroy(struct view *view);

void view_refresh(struct view *view, int width);
/* Call it before the profile is replaced. */
void view_remember_cursor(struct view *view);
void view_paint(struct view *view, struct area area);

/* The view's own actions, and then moving the cursor. False if it is neither. */
bool view_act(struct view *view, enum action action, int page);

/* `y` is within the area. Returns whether the cursor was there already. */
bool view_click(struct view *view, int x, int y);

/* Moves to the next row that the search matches. `step` is 1, -1, or 0 to try this one first. */
bool view_find(struct view *view, int step);

/* Whether the search matches the row's text, or another name of its function. */
bool view_row_matches(const struct view *view, size_t row);

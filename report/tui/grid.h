/* What views paint on: a plain grid of cells, which knows nothing of the terminal. */
#pragma once

#include "format/base/buf.h"

enum style {
    STYLE_PLAIN,
    STYLE_DIM,
    STYLE_HEADING,
    STYLE_SELECTED,
    STYLE_TAB,
    STYLE_CURRENT_TAB,
    STYLE_KEY,
    STYLE_BAR,
    STYLE_HOT,
    STYLE_WARNING,
    STYLE_MATCH,
    STYLE_WORSE,
    STYLE_BETTER,
    STYLE_FLAME_1,
    STYLE_FLAME_2,
    STYLE_FLAME_3,
    STYLE_FLAME_KERNEL,
    STYLE_FLAME_JIT,
    STYLE_FLAME_OWN,
    STYLE_FLAME_NEUTRAL,
    STYLE_FLAME_WORSE,
    STYLE_FLAME_BETTER,
    STYLE_FLAME_MATCH,
    STYLE_COUNT,
};

struct cell {
    uint32_t character; /* 0 in the second column of a wide one */
    uint32_t accent;    /* a combining character, or 0 */
    enum style style;
};

/* A zeroed grid is empty. */
struct grid {
    int width, height;
    bool ascii; /* the terminal shows nothing else */
    VEC(struct cell) cells;
};

void grid_deinit(struct grid *grid);

/* Sets the size, and blanks every cell. */
void grid_reset(struct grid *grid, int width, int height);

/* Writes along one row, from `x` to just before `end`. Anything outside the grid is dropped. */
struct pen {
    struct grid *grid;
    int x, y, end;
};

struct pen pen_at(struct grid *grid, int y);

/* Any bytes will do. Text that does not fit ends in an ellipsis. */
void pen_text(struct pen *pen, enum style style, const char *text);
void pen_printf(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3);

/* The same, in exactly `width` columns. */
void pen_column(struct pen *pen, enum style style, int width, const char *text);

/* `symbol`, or on an ASCII terminal `plain`. */
void pen_symbol(struct pen *pen, enum style style, uint32_t symbol, char plain);

/* A bar of `width` columns, filled to a fraction from 0 to 1. */
void pen_bar(struct pen *pen, int width, double fraction);

/* Restyles the cells from the pen to its end. */
void pen_restyle(struct pen pen, enum style style);

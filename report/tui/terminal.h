/* The one place that talks to curses. */
#pragma once

#include "report/tui/grid.h"

enum input_kind {
    INPUT_NONE, /* time has passed, or the size has changed */
    INPUT_KEY,
    INPUT_CLICK,
    INPUT_SIGNAL, /* one that asks to end; `key` is its number */
};

struct terminal_input {
    enum input_kind kind;
    uint32_t key;
    int x, y;
};

/* False if standard output is no terminal to draw on. It is restored however sprof ends. */
bool terminal_open(void);

/* Whether it would be true. */
bool terminal_is_usable(void);

/* Gives the terminal back until the next terminal_show. */
void terminal_leave(void);
void terminal_close(void);

/* Gives the grid the terminal's size and character set, and blanks it. */
void terminal_prepare(struct grid *grid);
void terminal_show(const struct grid *grid);

struct terminal_input terminal_read(int timeout_ms);

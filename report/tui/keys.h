/* All that keys can do, listed once for the dispatch, the hints, the help and the manual. */
#pragma once

#include "format/base/buf.h"

/* A key is a character, or one of these. */
enum special_key {
    PRESS_NONE = 0,
    PRESS_TAB = '\t',
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 0x1b,
    PRESS_BACKSPACE = 0x7f,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACK_TAB,
};
#define CONTROL(letter) ((letter)&0x1f)

enum action {
    ACTION_NONE,
    ACTION_UP,
    ACTION_DOWN,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_OPEN,
    ACTION_BACK,
    /* In the order of the tabs. */
    ACTION_FUNCTIONS,
    ACTION_FUNCTION,
    ACTION_TREE,
    ACTION_FLAME,
    ACTION_SOURCE,
    ACTION_ASSEMBLY,
    ACTION_THREADS,
    ACTION_NEXT_VIEW,
    ACTION_PREVIOUS_VIEW,
    ACTION_SEARCH,
    ACTION_NEXT_MATCH,
    ACTION_PREVIOUS_MATCH,
    ACTION_LABEL,
    ACTION_FOCUS,
    ACTION_IGNORE,
    ACTION_HIDE,
    ACTION_MINE,
    ACTION_CLEAR,
    ACTION_VALUE,
    ACTION_IDLE,
    ACTION_FULL_NAMES,
    ACTION_SORT,
    ACTION_GROUP,
    ACTION_HOT,
    ACTION_INVERT,
    ACTION_FOLD,
    ACTION_UNFOLD_OTHERS,
    ACTION_TOGGLE,
    ACTION_RANGE_FROM,
    ACTION_RANGE_TO,
    ACTION_FREEZE,
    ACTION_RESET,
    ACTION_SAVE,
    ACTION_HELP,
    ACTION_QUIT,
    ACTION_COUNT,
};

struct binding {
    uint32_t keys[3];
    const char *help;
};
extern const struct binding bindings[ACTION_COUNT];

enum action action_of_key(uint32_t key);

/* Appends the names of an action's keys: the first, or all. */
void add_key_names(struct buf *out, enum action action, bool all);

/* Appends the whole table as Markdown. */
void add_key_table(struct buf *out);

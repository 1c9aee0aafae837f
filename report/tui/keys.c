#include "report/tui/keys.h"

const struct binding bindings[ACTION_COUNT] = {
    [ACTION_UP] = {{PRESS_UP, 'k'}, "Move up"},
    [ACTION_DOWN] = {{PRESS_DOWN, 'j'}, "Move down"},
    [ACTION_LEFT] = {{PRESS_LEFT, 'h'}, "Move left; close a branch"},
    [ACTION_RIGHT] = {{PRESS_RIGHT, 'l'}, "Move right; open a branch"},
    [ACTION_PAGE_UP] = {{PRESS_PAGE_UP, CONTROL('b'), CONTROL('u')}, "Move up a page"},
    [ACTION_PAGE_DOWN] = {{PRESS_PAGE_DOWN, CONTROL('f'), CONTROL('d')}, "Move down a page"},
    [ACTION_FIRST] = {{PRESS_HOME, 'g'}, "Go to the first row"},
    [ACTION_LAST] = {{PRESS_END, 'G'}, "Go to the last row"},
    [ACTION_OPEN] = {{PRESS_ENTER}, "Open the function or branch; zoom the flame graph"},
    [ACTION_BACK] = {{PRESS_ESCAPE, PRESS_BACKSPACE}, "Go back; zoom out"},
    [ACTION_FUNCTIONS] = {{'1'}, "Show the functions"},
    [ACTION_FUNCTION] = {{'c', '2'}, "Show the selected function's callers and callees"},
    [ACTION_TREE] = {{'3'}, "Show the call tree"},
    [ACTION_FLAME] = {{'4'}, "Show the flame graph"},
    [ACTION_SOURCE] = {{'s', '5'}, "Show the selected function's source"},
    [ACTION_ASSEMBLY] = {{'a', '6'}, "Show its assembly"},
    [ACTION_THREADS] = {{'t', '7'}, "Show the threads and timeline"},
    [ACTION_NEXT_VIEW] = {{PRESS_TAB}, "Show the next view"},
    [ACTION_PREVIOUS_VIEW] = {{PRESS_BACK_TAB}, "Show the previous view"},
    [ACTION_SEARCH] = {{'/'}, "Search"},
    [ACTION_NEXT_MATCH] = {{'n'}, "Go to the next match"},
    [ACTION_PREVIOUS_MATCH] = {{'N'}, "Go to the previous match"},
    [ACTION_LABEL] = {{'L'}, "Label: keep the samples that have KEY=VALUE"},
    [ACTION_FOCUS] = {{'f'}, "Focus: keep the stacks that have a matching frame"},
    [ACTION_IGNORE] = {{'i'}, "Ignore: drop the stacks that have one"},
    [ACTION_HIDE] = {{'H'}, "Hide matching frames"},
    [ACTION_MINE] = {{'m'}, "Mine: charge all to your own functions, or show all again"},
    [ACTION_CLEAR] = {{'x'}, "Clear the filters and the search"},
    [ACTION_VALUE] = {{'v'}, "Count the next value: CPU, an event, waiting, wall time or the heap"},
    [ACTION_IDLE] = {{'I'}, "Show the threads that only wait for work, or leave them out"},
    [ACTION_FULL_NAMES] = {{'T'}, "Show or shorten template arguments"},
    [ACTION_SORT] = {{'o'},
                     "Functions: order by self, total, name or module. Threads: by cost or start"},
    [ACTION_GROUP] = {{'b'}, "Functions: list by function, line, file, module or package"},
    [ACTION_HOT] = {{'e'}, "Tree: open the hot path. Source, assembly: go to the hottest line"},
    [ACTION_INVERT] = {{'r'}, "Tree: top-down or bottom-up"},
    [ACTION_FOLD] = {{'z'}, "Tree, flame graph: fold recursion"},
    [ACTION_UNFOLD_OTHERS] = {{'Z'}, "Flame graph: unfold runs of others' frames, or fold them"},
    [ACTION_TOGGLE] =
        {{' '}, "Threads: choose the row, or drop it again. Enter takes its descendants too"},
    [ACTION_RANGE_FROM] = {{'['}, "Threads: begin the time range at the cursor"},
    [ACTION_RANGE_TO] = {{']'}, "Threads: end it there"},
    [ACTION_FREEZE] = {{'p'}, "top: freeze what is shown, or let it go on"},
    [ACTION_RESET] = {{'R'}, "top: forget the samples so far"},
    [ACTION_SAVE] = {{'w'}, "top: save what is shown as a packed file"},
    [ACTION_HELP] = {{'?'}, "Show this help, and all notes on the profile's quality"},
    [ACTION_QUIT] = {{'q'}, "Quit"},
};

enum action action_of_key(uint32_t key)
{
    for (enum action action = 0; action < ACTION_COUNT && key; action++)
        for (size_t i = 0; i < ARRAY_SIZE(bindings[action].keys); i++)
            if (bindings[action].keys[i] == key)
                return action;
    return ACTION_NONE;
}

static void add_key_name(struct buf *out, uint32_t key)
{
    static const char *const special[] = {"Up",   "Down", "Left", "Right",    "PgUp",
                                          "PgDn", "Home", "End",  "Shift-Tab"};
    static const char *const plain[] = {[PRESS_TAB] = "Tab",
                                        [PRESS_ENTER] = "Enter",
                                        [PRESS_ESCAPE] = "Esc",
                                        [' '] = "Space",
                                        [PRESS_BACKSPACE] = "Backspace"};
    if (key >= PRESS_UP)
        buf_add_text(out, special[key - PRESS_UP]);
    else if (plain[key])
        buf_add_text(out, plain[key]);
    else
        buf_printf(out, key < ' ' ? "Ctrl-%c" : "%c", key < ' ' ? (int)key + '@' : (int)key);
}

void add_key_names(struct buf *out, enum action action, bool all)
{
    const uint32_t *keys = bindings[action].keys;
    for (size_t i = 0; i < (all ? ARRAY_SIZE(bindings[action].keys) : 1) && keys[i]; i++) {
        buf_add_text(out, i ? " " : "");
        add_key_name(out, keys[i]);
    }
}

void add_key_table(struct buf *out)
{
    buf_add_text(out, "| Keys | Action |\n|---|---|\n");
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
        buf_add_text(out, "| `");
        add_key_names(out, action, true);
        buf_printf(out, "` | %s |\n", bindings[action].help);
    }
}

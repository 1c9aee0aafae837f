#include "report/tui/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <term.h>
#include <unistd.h>

#include "report/tui/keys.h"
#include "report/tui/terminal_descriptions.h"

#define DEFAULT (-1)

struct look {
    short foreground, background; /* among 8 colours */
    short rich_background;        /* among 256, where that differs */
    attr_t attributes, without_colour;
};

static const struct look looks[STYLE_COUNT] = {
    [STYLE_PLAIN] = {DEFAULT, DEFAULT, 0, A_NORMAL, A_NORMAL},
    [STYLE_DIM] = {DEFAULT, DEFAULT, 0, A_DIM, A_NORMAL},
    [STYLE_HEADING] = {DEFAULT, DEFAULT, 0, A_BOLD, A_BOLD},
    [STYLE_SELECTED] = {DEFAULT, DEFAULT, 0, A_REVERSE, A_REVERSE},
    [STYLE_TAB] = {COLOR_WHITE, COLOR_BLUE, 24, A_NORMAL, A_NORMAL},
    [STYLE_CURRENT_TAB] = {COLOR_BLACK, COLOR_CYAN, 117, A_NORMAL, A_REVERSE},
    [STYLE_KEY] = {COLOR_CYAN, DEFAULT, 0, A_BOLD, A_BOLD},
    [STYLE_BAR] = {COLOR_GREEN, DEFAULT, 0, A_NORMAL, A_BOLD},
    [STYLE_HOT] = {COLOR_RED, DEFAULT, 0, A_BOLD, A_BOLD},
    [STYLE_WARNING] = {COLOR_YELLOW, DEFAULT, 0, A_NORMAL, A_BOLD},
    [STYLE_MATCH] = {COLOR_MAGENTA, DEFAULT, 0, A_BOLD, A_UNDERLINE},
    [STYLE_WORSE] = {COLOR_RED, DEFAULT, 0, A_BOLD, A_BOLD},
    [STYLE_BETTER] = {COLOR_GREEN, DEFAULT, 0, A_BOLD, A_BOLD},
    [STYLE_FLAME_1] = {COLOR_BLACK, COLOR_YELLOW, 221, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_2] = {COLOR_BLACK, COLOR_YELLOW, 215, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_3] = {COLOR_BLACK, COLOR_RED, 209, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_KERNEL] = {COLOR_BLACK, COLOR_CYAN, 116, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_OWN] = {COLOR_BLACK, COLOR_BLUE, 111, A_NORMAL, A_BOLD | A_UNDERLINE},
    [STYLE_FLAME_JIT] = {COLOR_BLACK, COLOR_GREEN, 114, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_NEUTRAL] = {COLOR_BLACK, COLOR_WHITE, 250, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_WORSE] = {COLOR_BLACK, COLOR_RED, 203, A_NORMAL, A_UNDERLINE | A_BOLD},
    [STYLE_FLAME_BETTER] = {COLOR_BLACK, COLOR_GREEN, 114, A_NORMAL, A_NORMAL},
    [STYLE_FLAME_MATCH] = {COLOR_BLACK, COLOR_MAGENTA, 213, A_NORMAL, A_UNDERLINE | A_BOLD},
};

/* A process has one terminal, and its signal handlers must reach it. */
static SCREEN *screen;
static FILE *keyboard;
static bool has_colour, is_ascii;
static volatile sig_atomic_t arrived_signal, wants_suspension;

static void note_signal(int number)
{
    arrived_signal = number;
}

static void note_suspension(int number __attribute__((unused)))
{
    wants_suspension = true;
}

static void release_suspension(void)
{
    struct sigaction action;
    if (sigaction(SIGTSTP, NULL, &action) == 0 && action.sa_handler == note_suspension)
        signal(SIGTSTP, SIG_DFL);
}

/* Otherwise curses would do it all in a handler, which may have interrupted malloc. */
static void catch_suspension(void)
{
    struct sigaction action;
    if (sigaction(SIGTSTP, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaction(SIGTSTP, &(struct sigaction){.sa_handler = note_suspension}, NULL);
}

void terminal_leave(void)
{
    if (screen && !isendwin())
        endwin();
}

/* Not safe in a handler, but the alternative is a terminal that the user must reset blind. */
static void restore_and_die(int number)
{
    terminal_leave();
    raise(number);
}

static void catch_signals(void)
{
    static const int requests[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT},
                     faults[] = {SIGSEGV, SIGABRT, SIGFPE, SIGILL};
    for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
        sigaction(requests[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
    for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
        sigaction(faults[i],
                  &(struct sigaction){.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND},
                  NULL);
    atexit(terminal_leave);
}

static void set_up_colours(void)
{
    const char *no_colour = getenv("NO_COLOR");
    has_colour = has_colors() && !(no_colour && *no_colour) && start_color() == OK &&
                 use_default_colors() == OK;
    for (short style = 1; has_colour && style < STYLE_COUNT; style++) {
        const struct look *look = &looks[style];
        init_pair(style, look->foreground,
                  COLORS >= 256 && look->rich_background ? look->rich_background
                                                         : look->background);
    }
}

/* ncurses takes a description only from the environment, which a launched command must not see. */
static bool lend_description(void)
{
    const char *text = getenv("TERMINFO") ? NULL : carried_terminal_description(getenv("TERM"));
    return text && setenv("TERMINFO", text, false) == 0;
}

static void take_description_back(const bool *was_lent)
{
    if (*was_lent)
        unsetenv("TERMINFO");
}

bool terminal_is_usable(void)
{
    CLEANUP(take_description_back) const bool was_lent __attribute__((unused)) = lend_description();
    int status;
    if (!isatty(STDOUT_FILENO) || setupterm(NULL, STDOUT_FILENO, &status) != OK)
        return false;
    const bool has_cursor = tigetstr("cup") != NULL;
    del_curterm(cur_term);
    return has_cursor;
}

bool terminal_open(void)
{
    if (!terminal_is_usable())
        return false;
    keyboard = isatty(STDIN_FILENO)
                   ? stdin
                   : fopen("/dev/tty", "re"); /* the profile may be on standard input */
    setlocale(LC_CTYPE, "");
    is_ascii = strcmp(nl_langinfo(CODESET), "UTF-8") != 0;
    catch_suspension();
    CLEANUP(take_description_back) const bool was_lent __attribute__((unused)) = lend_description();
    screen = keyboard ? newterm(NULL, stdout, keyboard) : NULL;
    if (!screen)
        return false;
    catch_signals();
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    /* Arrows that were typed before the keypad was switched on have another form. */
    define_key("\033[A", KEY_UP);
    define_key("\033[B", KEY_DOWN);
    define_key("\033[C", KEY_RIGHT);
    define_key("\033[D", KEY_LEFT);
    set_escdelay(50);
    curs_set(0);
    mouseinterval(0);
    mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    set_up_colours();
    return true;
}

void terminal_close(void)
{
    terminal_leave();
    delscreen(TAKE(screen));
    release_suspension();
    if (keyboard != stdin)
        fclose(keyboard);
}

void terminal_prepare(struct grid *grid)
{
    grid->ascii = is_ascii;
    grid_reset(grid, COLS, LINES);
}

void terminal_show(const struct grid *grid)
{
    erase();
    for (int y = 0; y < grid->height; y++) {
        for (int x = 0; x < grid->width; x++) {
            const struct cell *cell = &grid->cells.items[y * grid->width + x];
            const struct look *look = &looks[cell->style];
            const wchar_t characters[] = {(wchar_t)cell->character, (wchar_t)cell->accent, 0};
            cchar_t drawn;
            if (cell->character &&
                setcchar(&drawn, characters, has_colour ? look->attributes : look->without_colour,
                         has_colour ? (short)cell->style : 0, NULL) == OK)
                mvadd_wch(y, x, &drawn);
        }
    }
    refresh();
}

static struct terminal_input read_mouse(void)
{
    MEVENT event;
    if (getmouse(&event) != OK)
        return (struct terminal_input){0};
    if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        return (struct terminal_input){
            .kind = INPUT_KEY, .key = event.bstate & BUTTON4_PRESSED ? PRESS_UP : PRESS_DOWN};
    return (struct terminal_input){.kind =
                                       event.bstate & BUTTON1_PRESSED ? INPUT_CLICK : INPUT_NONE,
                                   .x = event.x,
                                   .y = event.y};
}

static uint32_t translate(wint_t code)
{
    switch (code) {
    case KEY_UP:
        return PRESS_UP;
    case KEY_DOWN:
        return PRESS_DOWN;
    case KEY_LEFT:
        return PRESS_LEFT;
    case KEY_RIGHT:
        return PRESS_RIGHT;
    case KEY_PPAGE:
        return PRESS_PAGE_UP;
    case KEY_NPAGE:
        return PRESS_PAGE_DOWN;
    case KEY_HOME:
        return PRESS_HOME;
    case KEY_END:
        return PRESS_END;
    case KEY_BTAB:
        return PRESS_BACK_TAB;
    case KEY_ENTER:
        return PRESS_ENTER;
    case KEY_BACKSPACE:
        return PRESS_BACKSPACE;
    default:
        return PRESS_NONE;
    }
}

static void suspend(void)
{
    wants_suspension = false;
    terminal_leave();
    release_suspension();
    raise(SIGTSTP);
    catch_suspension();
    refresh();
}

struct terminal_input terminal_read(int timeout_ms)
{
    if (wants_suspension)
        suspend();
    wint_t code = 0;
    timeout(timeout_ms);
    const int result = arrived_signal ? ERR : get_wch(&code);
    struct pollfd line = {.fd = fileno(keyboard)};
    const int number = arrived_signal                           ? arrived_signal
                       : result == ERR && poll(&line, 1, 0) > 0 ? SIGHUP
                                                                : 0;
    if (number) {
        arrived_signal = 0;
        return (struct terminal_input){.kind = INPUT_SIGNAL, .key = (uint32_t)number};
    }
    if (result == KEY_CODE_YES && code == KEY_MOUSE)
        return read_mouse();
    const uint32_t key = result == ERR            ? PRESS_NONE
                         : result == KEY_CODE_YES ? translate(code)
                         : code == CONTROL('h')   ? PRESS_BACKSPACE
                                                  : code;
    return (struct terminal_input){.kind = key ? INPUT_KEY : INPUT_NONE, .key = key};
}

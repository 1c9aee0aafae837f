#include "cli/show/browse.h"

#include <signal.h>
#include <unistd.h>

#include "format/base/pool.h"
#include "report/tui/terminal.h"

#define LOADING_REFRESH_MS 20

/* A signal that comes just before the wait for a key is noticed after this long. */
#define IDLE_REFRESH_MS 500

struct loading {
    struct browser *browser;
    struct load_progress progress;
    struct app_content content;
    struct error *error;
    bool is_done; /* atomic */
};

static void *load(void *argument)
{
    struct loading *loading = argument;
    loading->error =
        loading->browser->load(loading->browser, &loading->progress, &loading->content);
    __atomic_store_n(&loading->is_done, true, __ATOMIC_RELEASE);
    return NULL;
}

static _Noreturn void die_of(int number)
{
    terminal_close();
    signal(number, SIG_DFL);
    raise(number);
    _exit(EXIT_FAILURE);
}

static void paint_loading(struct grid *grid, const struct load_progress *progress)
{
    terminal_prepare(grid);
    AUTO_FREE char *text = load_progress_text(progress);
    struct pen pen = pen_at(grid, grid->height / 2);
    pen_printf(&pen, STYLE_HEADING, "  Loading: %s", text);
    pen = pen_at(grid, grid->height - 1);
    pen_text(&pen, STYLE_KEY, " q");
    pen_text(&pen, STYLE_DIM, " cancel");
    terminal_show(grid);
}

/* Keys that come meanwhile are kept for the views. */
static void wait_for(struct loading *loading, struct grid *grid, u32_vec *typed_ahead)
{
    while (!__atomic_load_n(&loading->is_done, __ATOMIC_ACQUIRE)) {
        paint_loading(grid, &loading->progress);
        const struct terminal_input input = terminal_read(LOADING_REFRESH_MS);
        if (input.kind == INPUT_SIGNAL &&
            (input.key != SIGINT || !skip_downloads(&loading->progress.downloads)))
            die_of((int)input.key);
        if (input.kind == INPUT_KEY && (input.key == 'q' || input.key == PRESS_ESCAPE)) {
            terminal_close();
            _exit(EXIT_SUCCESS); /* libdw cannot be interrupted, and loading has changed nothing */
        }
        if (input.kind == INPUT_KEY)
            VEC_PUSH(typed_ahead, input.key);
    }
}

int browse_step(struct app *app, struct grid *grid, uint32_t key, int timeout_ms)
{
    terminal_prepare(grid);
    app_paint(app, grid);
    /* When keys come faster than the screen can follow, only the last state is drawn. */
    struct terminal_input input =
        key ? (struct terminal_input){.kind = INPUT_KEY, .key = key} : terminal_read(0);
    if (input.kind == INPUT_NONE) {
        terminal_prepare(grid);
        app_paint(app, grid);
        terminal_show(grid);
        input = terminal_read(timeout_ms);
    }
    if (input.kind == INPUT_KEY)
        app_key(app, input.key);
    if (input.kind == INPUT_CLICK)
        app_click(app, input.x, input.y);
    return input.kind == INPUT_SIGNAL ? (int)input.key : 0;
}

static void run_views(const struct app_content *content, struct grid *grid,
                      const u32_vec *typed_ahead)
{
    CLEANUP(app_deinit) struct app app;
    app_init(&app, content);
    for (size_t next = 0; !app.is_done;) {
        const int number = browse_step(
            &app, grid, next < typed_ahead->count ? typed_ahead->items[next++] : PRESS_NONE,
            IDLE_REFRESH_MS);
        if (number)
            die_of(number);
    }
}

bool browse(struct browser *browser, struct error **error)
{
    if (!terminal_open())
        return false;
    struct loading loading = {.browser = browser};
    CLEANUP(grid_deinit) struct grid grid = {0};
    AUTO_VEC u32_vec typed_ahead = {0};
    pthread_t thread;
    if (thread_start(&thread, load, &loading) == 0) {
        wait_for(&loading, &grid, &typed_ahead);
        pthread_join(thread, NULL);
    } else {
        load(&loading);
    }
    if (!loading.error)
        run_views(&loading.content, &grid, &typed_ahead);
    terminal_close();
    *error = loading.error;
    return true;
}

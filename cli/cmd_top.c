#include <signal.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/live/history.h"
#include "cli/live/live_options.h"
#include "cli/output/destination.h"
#include "cli/output/messages.h"
#include "cli/show/browse.h"
#include "format/base/clock.h"
#include "format/base/pool.h"
#include "format/base/text.h"
#include "format/base/units.h"
#include "format/profile/packed.h"
#include "record/target/signals.h"
#include "report/query/merge.h"
#include "report/text/quality_text.h"
#include "report/tui/terminal.h"

#define REFRESH_CHECK_MS 100

enum {
    OPTION_WINDOW,
    OPTION_OUTPUT,
};

static const struct option_group top_options = {
    "View",
    (const struct option_spec[]){
        {OPTION_WINDOW, 0, "window", "TIME", "show the last TIME (default: 10s)"},
        {OPTION_OUTPUT, 'o', "output", "FILE", "where w saves (default: sprof-top-N.packed)"},
        {0},
    }};

struct top {
    struct option_sink sink;
    struct session_options session;
    struct reading reading;
    uint64_t window;

    struct history history;
    struct pipeline *pipeline;
    struct error *error;
    bool has_ended; /* atomic */

    struct app app;
    struct profile *shown;
    uint64_t shown_generation;
    bool is_frozen;
    struct quality_text quality;
    text_vec quality_lines;
    struct buf status;
};

/* The session's thread hears of Ctrl-Z, but only the UI's may touch the terminal. Atomic. */
static enum {
    TERMINAL_CLOSED,
    TERMINAL_IN_USE,
    TERMINAL_WANTED,
    TERMINAL_LEFT,
} terminal_state;

static void wait_while(unsigned state)
{
    while (__atomic_load_n(&terminal_state, __ATOMIC_ACQUIRE) == state)
        usleep(1000);
}

static bool change_state(__typeof__(terminal_state) from, unsigned to)
{
    return __atomic_compare_exchange_n(&terminal_state, &from, to, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

static void around_suspension(bool begins)
{
    if (!begins)
        change_state(TERMINAL_LEFT, TERMINAL_IN_USE);
    else if (change_state(TERMINAL_IN_USE, TERMINAL_WANTED))
        wait_while(TERMINAL_WANTED);
}

static void yield_terminal_if_wanted(void)
{
    if (__atomic_load_n(&terminal_state, __ATOMIC_ACQUIRE) != TERMINAL_WANTED)
        return;
    terminal_leave();
    change_state(TERMINAL_WANTED, TERMINAL_LEFT);
    wait_while(TERMINAL_LEFT);
}

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct top *top = CONTAINER_OF(sink, struct top, sink);
    if (is_sampling_option(option))
        return sampling_take(&top->session, option);
    if (option->group != &top_options)
        return reading_take(&top->reading, option);
    if (option->id == OPTION_WINDOW)
        return parse_window(option->value, &top->window);
    top->reading.output = option->value;
    return is_standard_output(option->value) ? error_new("top saves only to a file") : NULL;
}

static void *sample(void *argument)
{
    struct top *top = argument;
    enum session_state state;
    top->error = pipeline_run(top->pipeline, &state);
    __atomic_store_n(&top->has_ended, true, __ATOMIC_RELEASE);
    signal(SIGTSTP, SIG_IGN); /* no one is left to hand the terminal back */
    return NULL;
}

static void refresh(struct top *top)
{
    const uint64_t generation = history_generation(&top->history);
    if (top->is_frozen || generation == top->shown_generation)
        return;
    top->shown_generation = generation;
    struct profile *next = profile_create(true);
    history_merge(&top->history, next);
    if (!next->value_count) { /* it has been reset */
        error_destroy(profile_merge(next, top->shown, &(struct selection){.from = UINT64_MAX - 1}));
        next->quality = (struct quality){0};
    }
    answer_lines_deinit(&top->reading.answers);
    answer_lines_init(&top->reading.answers, next, next->default_value,
                      &(struct selection){.keeps_idle = top->reading.selection.keeps_idle});
    app_replace_profile(&top->app, next);
    profile_destroy(top->shown);
    top->shown = next;

    quality_text_deinit(&top->quality);
    quality_text_init(&top->quality, next);
    top->quality_lines.count = 0;
    quality_text_lines(&top->quality, &top->quality_lines);
    top->app.content.header_lines = top->quality_lines.count - top->quality.findings.count;
    VEC_FOR (notice, session_notices(pipeline_session(top->pipeline)))
        VEC_PUSH(&top->quality_lines, *notice);
}

static char *path_to_save(const struct top *top)
{
    for (unsigned number = 1; !top->reading.output; number++) {
        char *path = xasprintf("sprof-top-%u.packed", number);
        if (access(path, F_OK))
            return path;
        free(path);
    }
    return xstrdup(top->reading.output);
}

static struct error *save(const struct top *top, const char *path)
{
    if (!top->shown->samples.count)
        return error_new("There are no samples to save.");
    AUTO_PROFILE struct profile selected;
    profile_init(&selected, true);
    TRY(profile_merge(&selected, top->shown, &top->app.workspace.selection));
    selected.default_value = top->app.workspace.value;
    struct destination destination;
    TRY(destination_open(&destination, path, &(text_vec){0}));
    packed_write(&selected, PACKED_SMALL, &destination.out);
    return destination_finish(&destination, NULL);
}

static void heed_request(struct top *top)
{
    const enum action request = top->app.request;
    top->app.request = ACTION_NONE;
    if (request == ACTION_FREEZE) {
        top->is_frozen = !top->is_frozen;
    } else if (request == ACTION_RESET) {
        top->is_frozen = false;
        history_clear(&top->history);
    } else if (request == ACTION_SAVE) {
        AUTO_FREE char *path = path_to_save(top);
        struct error *error = save(top, path);
        AUTO_FREE char *message = error ? xstrdup(error->message) : xasprintf("Saved %s", path);
        app_tell(&top->app, message);
        error_destroy(error);
    }
}

static void show_status(struct top *top)
{
    top->status.size = 0;
    if (top->is_frozen)
        buf_add_text(&top->status, "Frozen");
    else if (__atomic_load_n(&top->has_ended, __ATOMIC_ACQUIRE))
        buf_add_text(&top->status, "Sampling has ended");
    else
        buf_printf(&top->status, "Live: the last %s", format_duration(top->window).text);
    top->app.live_status = buf_text(&top->status);
}

/* Returns the signal that ended it, or 0. */
static int run_views(struct top *top)
{
    CLEANUP(grid_deinit) struct grid grid = {0};
    top->shown = profile_create(true);
    app_init(&top->app, &(struct app_content){top->shown, NULL, &top->reading.listing,
                                              &top->quality_lines, 0, &top->reading.answers});
    int number = 0;
    while (!top->app.is_done && !number) {
        yield_terminal_if_wanted();
        refresh(top);
        show_status(top);
        number = browse_step(&top->app, &grid, PRESS_NONE, REFRESH_CHECK_MS);
        heed_request(top);
    }
    app_deinit(&top->app);
    profile_destroy(top->shown);
    return number;
}

/* Leaving ends a launched command too, as Ctrl-C does: it has no terminal to go on with. */
static struct error *watch(struct top *top)
{
    pthread_t thread;
    const bool is_open = terminal_open();
    terminal_state = TERMINAL_IN_USE;
    const int code = thread_start(&thread, sample, top);
    const int number = is_open && !code ? run_views(top) : 0;
    __atomic_store_n(&terminal_state, TERMINAL_CLOSED, __ATOMIC_RELEASE);
    if (is_open)
        terminal_close();
    int unused;
    struct error *error = signals_open(&unused);
    signals_pretend(number ? number : SIGTERM);
    if (code)
        return error_first(error_os(code, "cannot start a thread"), error);
    pthread_join(thread, NULL);
    return error_first(error_first(top->error, error),
                       is_open ? NULL : error_new("cannot use the terminal"));
}

static int run_top(struct top *top)
{
    if (!top->sink.command && !sampling_names_scope(&top->session))
        top->session.scope.kind = SCOPE_SYSTEM;
    struct error *error = live_finish(&top->session, &top->reading, top->sink.command);
    if (!error && !terminal_is_usable())
        error = error_new("top needs a terminal; for scripts there are record, agent and serve");
    if (error)
        return usage_error(&top_command, error);
    top->session.scope.command_streams = STREAMS_OFF_TERMINAL;
    top->session.around_suspension = around_suspension;
    top->reading.listing.search = &top->reading.search;
    history_init(&top->history, &top->reading, top->window, SECOND);
    const struct pipeline_options options = {.session = &top->session,
                                             .search = top->reading.search,
                                             .window = SECOND,
                                             .sink = &top->history.sink};
    error = pipeline_start(&options, &top->pipeline);
    const bool has_started = !error;
    error = error ? error : watch(top);
    const bool ends_command = has_started && !error && top->app.is_done;
    const int status = pipeline_status(top->pipeline, error);
    pipeline_destroy(top->pipeline);
    history_deinit(&top->history);
    return ends_command && status == 128 + SIGTERM ? EXIT_SUCCESS : status;
}

static int run(char **arguments)
{
    struct top top = {.sink.take = take, .window = 10 * SECOND};
    sampling_init(&top.session);
    int status;
    if (options_parse(&top_command, arguments, &top.sink, &status))
        status = run_top(&top);
    quality_text_deinit(&top.quality);
    VEC_FREE(&top.quality_lines);
    buf_deinit(&top.status);
    reading_deinit(&top.reading);
    sampling_deinit(&top.session);
    return status;
}

const struct command_spec top_command = {
    .name = "top",
    .summary = "Watch a running program, or the whole system, in the terminal UI",
    .usage = "[OPTIONS] [-p PID[,PID...] | --name PATTERN | --cgroup NAME | [--] COMMAND [ARG...]]",
    .groups = (const struct option_group *const[]){&top_options, &target_options, &sampling_options,
                                                   &timing_options, &search_options,
                                                   &selection_options, &label_option, NULL},
    .operands = OPERANDS_COMMAND,
    .run = run,
};

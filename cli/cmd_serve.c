#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/live/live_options.h"
#include "cli/live/routes.h"
#include "cli/options/values.h"
#include "cli/output/messages.h"
#include "format/base/clock.h"
#include "format/base/text.h"
#include "record/target/signals.h"

/* A request waits for at most this long before its stretch begins. */
#define TICK (250 * MILLISECOND)

enum {
    OPTION_LISTEN,
    OPTION_TOKEN,
    OPTION_ALLOW_HOST,
    OPTION_WINDOW,
    OPTION_INPUT,
    OPTION_TIME,
};

static const struct option_group server_options = {
    "Server",
    (const struct option_spec[]){
        {OPTION_LISTEN, 0, "listen", "[HOST]:PORT",
         "where to listen; port 0 is any (default: 127.0.0.1:0)"},
        {OPTION_TOKEN, 0, "token", "TOKEN",
         "begin paths with TOKEN, or with '' nothing (default: random)"},
        {OPTION_ALLOW_HOST, 0, "allow-host", "NAME", "answer requests that call this machine NAME"},
        {OPTION_WINDOW, 0, "window", "TIME", "the stretch that a live page shows (default: 1m)"},
        {OPTION_INPUT, 'i', "input", "FILE", "serve FILE (default: sprof.data)"},
        {OPTION_TIME, 0, "time", "FROM,TO",
         "keep this stretch of FILE; with one, --pid selects too"},
        {0},
    }};

struct settings {
    struct option_sink sink;
    struct session_options session;
    struct reading reading;
    struct routes routes;
    const char *address, *token;
    uint64_t window;
    struct http_server *server;
};

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct settings *settings = CONTAINER_OF(sink, struct settings, sink);
    if (is_sampling_option(option))
        return sampling_take(&settings->session, option);
    if (option->group != &server_options)
        return reading_take(&settings->reading, option);
    switch (option->id) {
    case OPTION_LISTEN:
        settings->address = option->value;
        break;
    case OPTION_TOKEN:
        settings->token = option->value;
        break;
    case OPTION_ALLOW_HOST:
        VEC_PUSH(&settings->routes.allowed_hosts, option->value);
        break;
    case OPTION_WINDOW:
        return parse_window(option->value, &settings->window);
    case OPTION_TIME:
        return parse_time_range(option->value, &settings->reading.time);
    case OPTION_INPUT:
        VEC_PUSH(&settings->reading.paths, option->value);
        break;
    }
    return NULL;
}

/* Where the Firefox Profiler, a page that comes by https, is to fetch from. For the caller to free.
 */
static char *address_for_firefox(const char *address)
{
    const char *port = strrchr(address, ':');
    if (text_starts_with(address, "0.0.0.0:"))
        return xasprintf("127.0.0.1%s", port);
    return text_starts_with(address, "[::]:") ? xasprintf("[::1]%s", port) : xstrdup(address);
}

/* Browsers let such a page use plain HTTP only on loopback, and Safari not even there. */
static void say_limits_of_link(const char *address, const char *base)
{
    const char *port = strrchr(address, ':') + 1;
    if (text_starts_with(address, "127.") || text_starts_with(address, "[::1]:"))
        say("the Firefox Profiler's link works only on this machine or through 'ssh -L %s:%s', "
            "and not in Safari; otherwise save %s" FIREFOX_ROUTE " and load that file there",
            port, address, base);
    else
        say("browsers will block the Firefox Profiler's link, since %s is not on loopback; save "
            "%s" FIREFOX_ROUTE " and load that file there",
            address, base);
}

/* A launched command has standard output to itself. */
static struct error *start_serving(struct settings *settings)
{
    TRY(http_server_start(settings->server, &settings->routes.handler));
    FILE *out = settings->session.scope.command ? stderr : stdout;
    const char *address = http_server_address(settings->server);
    AUTO_FREE char *base = xasprintf("http://%s%s", address, settings->routes.prefix);
    AUTO_FREE char *linked = address_for_firefox(address);
    AUTO_FREE char *linked_base = xasprintf("http://%s%s", linked, settings->routes.prefix);
    AUTO_BUF struct buf encoded = {0};
    for (const char *at = linked_base; *at; at++)
        buf_printf(&encoded, isalnum((unsigned char)*at) || strchr("-_.", *at) ? "%c" : "%%%02X",
                   *at);
    fprintf(out,
            "Report:           %s\n"
            "Firefox Profiler: https://profiler.firefox.com/from-url/%s" FIREFOX_ROUTE "\n"
            "pprof:            %s" PPROF_ROUTE "%s\n",
            base, buf_text(&encoded), base, settings->routes.history ? "?seconds=10" : "");
    if (settings->routes.profile ? profile_has_heap(settings->routes.profile)
                                 : settings->session.scope.samples_heap)
        fprintf(out, "Heap for pprof:   %s" HEAP_ROUTE "\n", base);
    fflush(out);
    if (!settings->reading.quiet)
        say_limits_of_link(linked, base);
    return NULL;
}

static sigset_t block_requests_to_end(void)
{
    sigset_t requests;
    sigemptyset(&requests);
    sigaddset(&requests, SIGINT);
    sigaddset(&requests, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &requests, NULL);
    return requests;
}

static void wait_for_one_of(sigset_t signals)
{
    int number;
    sigwait(&signals, &number);
}

static struct error *serve_files(struct settings *settings)
{
    AUTO_PROFILE struct profile profile;
    TRY(reading_load(&settings->reading, (struct needs){.lines = true, .times = true}, &profile));
    settings->routes.profile = &profile;
    const sigset_t requests = block_requests_to_end();
    TRY(start_serving(settings));
    wait_for_one_of(requests);
    http_server_destroy(TAKE(settings->server));
    return NULL;
}

static struct error *serve_while_sampling(struct settings *settings, struct pipeline *pipeline)
{
    VEC_FOR (notice, session_notices(pipeline_session(pipeline)))
        say("%s", *notice);
    TRY(start_serving(settings));
    enum session_state state;
    struct error *error = pipeline_run(pipeline, &state);
    history_end(settings->routes.history);
    /* A person may still want to look; a service manager wants to know. */
    if (!error && state != SESSION_INTERRUPTED && isatty(STDERR_FILENO)) {
        const sigset_t requests = block_requests_to_end();
        signals_close();
        say("sampling has ended; serving its last stretch until Ctrl-C");
        wait_for_one_of(requests);
    }
    return error;
}

static int serve_live(struct settings *settings)
{
    CLEANUP(history_deinit) struct history history;
    history_init(&history, &settings->reading, settings->window, TICK);
    settings->routes.history = &history;
    const struct pipeline_options options = {.session = &settings->session,
                                             .search = settings->reading.search,
                                             .window = TICK,
                                             .sink = &history.sink};
    struct pipeline *pipeline = NULL;
    struct error *error = pipeline_start(&options, &pipeline);
    error = error ? error : serve_while_sampling(settings, pipeline);
    http_server_destroy(TAKE(settings->server));
    const int status = pipeline_status(pipeline, error);
    pipeline_destroy(pipeline);
    return status;
}

static int serve(struct settings *settings)
{
    if (settings->reading.paths.count) {
        settings->reading.selection.pids = settings->session.scope.pids;
        settings->session.scope.pids = (u32_vec){0};
    }
    const bool is_live = settings->sink.command || sampling_names_scope(&settings->session);
    struct error *error = routes_init(&settings->routes, settings->token);
    if (!error && is_live && (settings->reading.time.from.kind || settings->reading.time.to.kind))
        error = error_new("--time is for a file; a live target has --window");
    if (!error && is_live)
        error = settings->reading.paths.count
                    ? error_new("give a file or a target, not both; a command goes after --")
                    : live_finish(&settings->session, &settings->reading, settings->sink.command);
    if (error)
        return usage_error(&serve_command, error);
    settings->routes.with_lines = settings->reading.lines;
    if (fail(http_server_listen(settings->address, &settings->server), EXIT_FAILURE))
        return EXIT_FAILURE;
    return is_live ? serve_live(settings) : fail(serve_files(settings), EXIT_FAILURE);
}

static int run(char **arguments)
{
    struct settings settings = {.sink.take = take, .address = "0", .window = 60 * SECOND};
    sampling_init(&settings.session);
    settings.session.sampling.frequency = CONTINUOUS_FREQUENCY;
    int status;
    if (options_parse(&serve_command, arguments, &settings.sink, &status))
        status = serve(&settings);
    http_server_destroy(settings.server);
    routes_deinit(&settings.routes);
    reading_deinit(&settings.reading);
    sampling_deinit(&settings.session);
    return status;
}

const struct command_spec serve_command = {
    .name = "serve",
    .summary = "Serve a file or a running program to browsers and 'go tool pprof'",
    .usage = "[OPTIONS] [FILE...]\n[OPTIONS] -p PID[,PID...] | --name PATTERN | --cgroup NAME | -a "
             "| -- COMMAND [ARG...]",
    .groups =
        (const struct option_group *const[]){&server_options, &target_options, &sampling_options,
                                             &timing_options, &search_options, &selection_options,
                                             &label_option, NULL},
    .operands = OPERANDS_FILES_THEN_COMMAND,
    .run = run,
};

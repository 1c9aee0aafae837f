#include "cli/commands.h"
#include "cli/live/glance.h"
#include "cli/options/reading.h"
#include "cli/options/sampling.h"
#include "cli/options/values.h"
#include "cli/output/destination.h"
#include "cli/output/messages.h"
#include "report/text/dump_report.h"

enum {
    OPTION_PID,
    OPTION_NO_INHERIT,
    OPTION_TASKS,
    OPTION_LOCALS,
    OPTION_JSON,
    OPTION_FRAMES,
    OPTION_SAMPLER,
};

static const struct option_group dump_options = {
    "What to show",
    (const struct option_spec[]){
        {OPTION_PID, 'p', "pid", "PID[,PID...]", "these processes and their descendants"},
        {OPTION_NO_INHERIT, 0, "no-inherit", NULL, "leave the descendants out"},
        {OPTION_TASKS, 0, "tasks", NULL, "asyncio tasks, greenlets and goroutines too"},
        {OPTION_LOCALS, 0, "locals", NULL, "Python's arguments and locals, which may hold secrets"},
        {OPTION_JSON, 0, "json", NULL, "write JSON"},
        {OPTION_FRAMES, 0, "frames", "all|script|native",
         "of programs with script frames (default: all but the interpreter's plumbing)"},
        {OPTION_SAMPLER, 0, "sampler", "auto|perf|ptrace", "for the threads that are running"},
        {0},
    }};

struct settings {
    struct option_sink sink;
    struct session_options session;
    struct reading reading;
    bool json;
};

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct settings *settings = CONTAINER_OF(sink, struct settings, sink);
    struct session_options *session = &settings->session;
    if (option->group == &search_options)
        return reading_take(&settings->reading, option);
    unsigned choice;
    switch (option->group ? option->id : OPTION_PID) {
    case OPTION_PID:
        return parse_ids(option->value, &session->scope.pids);
    case OPTION_FRAMES:
        TRY(parse_choice(option->value, "all|script|native", &choice));
        settings->reading.frames = FRAMES_ALL + choice;
        break;
    case OPTION_SAMPLER:
        TRY(parse_choice(option->value, "auto|perf|ptrace", &choice));
        session->sampler = choice;
        break;
    }
    session->scope.inherit &= option->id != OPTION_NO_INHERIT;
    session->sampling.tasks |= option->id == OPTION_TASKS;
    session->sampling.variables |= option->id == OPTION_LOCALS;
    settings->json |= option->id == OPTION_JSON;
    return NULL;
}

static struct error *show(struct settings *settings)
{
    AUTO_PROFILE struct profile profile;
    profile_init(&profile, true);
    AUTO_VEC thread_report_vec threads = {0};
    struct download_status downloads = {0};
    settings->reading.search.downloads = &downloads;
    TRY(glance(&settings->session, settings->reading.search, &profile, &threads));
    profile_choose_frames(&profile, settings->reading.frames);
    CLEANUP(dump_deinit) struct dump dump;
    dump_init(&dump, &profile, &threads);
    struct destination destination;
    TRY(destination_open(&destination, NULL, &settings->reading.paths));
    (settings->json ? dump_write_json : dump_write_text)(&dump, &destination.out);
    return destination_finish(&destination, NULL);
}

static int dump(struct settings *settings)
{
    settings->session.ignores_pauses = true;
    struct error *error = settings->session.scope.pids.count
                              ? sampling_finish(&settings->session, NULL)
                              : error_new("give a process, as in -p 1234");
    return error ? usage_error(&dump_command, error) : fail(show(settings), EXIT_FAILURE);
}

static int run(char **arguments)
{
    struct settings settings = {.sink.take = take};
    sampling_init(&settings.session);
    settings.session.sampling.wall = true;
    settings.session.sampling.wakers = WAKERS_UNWANTED;
    int status;
    if (options_parse(&dump_command, arguments, &settings.sink, &status))
        status = dump(&settings);
    sampling_deinit(&settings.session);
    reading_deinit(&settings.reading);
    return status;
}

const struct command_spec dump_command = {
    .name = "dump",
    .summary = "Show what every thread of a process is doing now",
    .usage = "-p PID [--tasks] [--locals] [--json]",
    .groups = (const struct option_group *const[]){&dump_options, &search_options, NULL},
    .run = run,
};

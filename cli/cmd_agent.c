#include "cli/commands.h"
#include "cli/live/live_options.h"
#include "cli/live/pipeline.h"
#include "cli/options/values.h"
#include "cli/output/messages.h"
#include "format/base/clock.h"
#include "format/base/text.h"
#include "format/base/units.h"
#include "format/profile/events.h"
#include "report/load/window_folder.h"
#include "report/net/pusher.h"
#include "report/query/identity/namesakes.h"
#include "report/query/merge.h"
#include "report/text/quality_text.h"

#define DEFAULT_FOLDER "sprof.d"

enum {
    OPTION_WINDOW,
    OPTION_DIR,
    OPTION_KEEP,
    OPTION_QUIET,
    OPTION_PYROSCOPE,
    OPTION_SERVICE,
    OPTION_LABEL,
    OPTION_TENANT,
    OPTION_BEARER_FILE,
    OPTION_BASIC_AUTH_FILE,
    OPTION_CA_FILE,
    OPTION_TIMEOUT,
};

static const struct option_group window_options = {
    "Windows",
    (const struct option_spec[]){
        {OPTION_WINDOW, 0, "window", "TIME", "close a profile this often (default: 10s)"},
        {OPTION_DIR, 0, "dir", "DIR", "keep them in DIR (default without --pyroscope: sprof.d)"},
        {OPTION_KEEP, 0, "keep", "N|TIME",
         "keep N files, or those of the last TIME (default: 24h)"},
        {OPTION_QUIET, 'q', "quiet", NULL, "say nothing but failures"},
        {0},
    }};

static const struct option_group push_options = {
    "Pushing",
    (const struct option_spec[]){
        {OPTION_PYROSCOPE, 0, "pyroscope", "URL", "push to this Grafana Pyroscope server"},
        {OPTION_SERVICE, 0, "service", "NAME",
         "the name of the service there; with -a, --cgroup or --name, each has its own"},
        {OPTION_LABEL, 0, "label", "KEY=VALUE",
         "add a label, or set host or instance; SPROF_LABEL has commas between several"},
        {OPTION_TENANT, 0, "tenant", "ID", "the tenant, for a server that has several"},
        {OPTION_BEARER_FILE, 0, "bearer-file", "FILE", "holds a token; or set SPROF_BEARER"},
        {OPTION_BASIC_AUTH_FILE, 0, "basic-auth-file", "FILE",
         "holds USER:PASSWORD; or set SPROF_BASIC_AUTH"},
        {OPTION_CA_FILE, 0, "ca-file", "FILE", "trust the certificates in FILE"},
        {OPTION_TIMEOUT, 0, "timeout", "TIME",
         "for each push, and for flushing at the end (default: 10s)"},
        {0},
    }};

struct agent {
    struct option_sink sink;
    struct session_options session;
    struct reading reading;
    uint64_t window;
    struct window_folder folder;
    struct pusher_options push;
    bool has_service;
    VEC(struct attribute) labels; /* the user's, which the folder's samples bear too */
    struct attribute_set label_set;

    struct window_sink windows;
    struct pusher *pusher;
    uint64_t window_count, periods, unwritten_periods, paused_time;
    bool failed_to_write;
    struct strtab notes_said;
    struct profile functions_pushed;
};

static struct error *take_keep(struct window_folder *folder, const char *text)
{
    folder->max_age = folder->max_count = 0;
    if (!text[strspn(text, "0123456789")])
        return parse_count(text, 1, UINT32_MAX, &folder->max_count);
    TRY(parse_duration(text, &folder->max_age));
    return folder->max_age ? NULL : error_new("the time must be more than zero");
}

static struct error *take_labels(struct pyroscope_labels *labels, const struct option *option)
{
    AUTO_FREE char *copy = xstrdup(option->value);
    for (char *rest = copy, *pair;
         (pair = strsep(&rest, option->is_from_environment ? "," : ""));) {
        const char *name = strsep(&pair, "=");
        TRY(pair ? pyroscope_labels_add(labels, name, pair)
                 : error_new("'%s' is not KEY=VALUE", name));
    }
    return NULL;
}

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct agent *agent = CONTAINER_OF(sink, struct agent, sink);
    struct pusher_options *push = &agent->push;
    if (is_sampling_option(option))
        return sampling_take(&agent->session, option);
    if (option->group != &window_options && option->group != &push_options)
        return reading_take(&agent->reading, option);
    const char **const texts[] = {[OPTION_DIR] = &agent->folder.path,
                                  [OPTION_PYROSCOPE] = &push->url,
                                  [OPTION_TENANT] = &push->tenant,
                                  [OPTION_BEARER_FILE] = &push->bearer.path,
                                  [OPTION_BASIC_AUTH_FILE] = &push->basic_auth.path,
                                  [OPTION_CA_FILE] = &push->ca_file};
    switch (option->id) {
    case OPTION_WINDOW:
        return parse_window(option->value, &agent->window);
    case OPTION_KEEP:
        return take_keep(&agent->folder, option->value);
    case OPTION_QUIET:
        agent->reading.quiet = true;
        return NULL;
    case OPTION_SERVICE:
        agent->has_service = true;
        return pyroscope_labels_add(&push->labels, SERVICE_LABEL, option->value);
    case OPTION_LABEL:
        return take_labels(&push->labels, option);
    case OPTION_TIMEOUT:
        return parse_duration(option->value, &push->timeout);
    default:
        *texts[option->id] = option->value;
        return strpbrk(option->value, "\r\n") ? error_new("it must be one line") : NULL;
    }
}

static void tell(const char *message)
{
    say("%s", message);
}

static void push_window(struct agent *agent, struct profile *window)
{
    /* The title is the command line, which may hold secrets. */
    AUTO_QUALITY_TEXT struct quality_text quality;
    AUTO_VEC text_vec comments = {0};
    profile_choose_frames(window, agent->reading.frames);
    quality_text_init(&quality, window);
    quality.title[0] = '\0';
    quality_text_lines(&quality, &comments);
    pusher_add(agent->pusher, window, &comments);
}

static void take_window(struct window_sink *sink, struct profile *whole)
{
    struct agent *agent = CONTAINER_OF(sink, struct agent, windows);
    AUTO_PROFILE struct profile window;
    profile_init(&window, agent->folder.path != NULL);
    profile_choose_frames(whole, agent->reading.frames == FRAMES_MIXED ? FRAMES_ALL
                                                                       : agent->reading.frames);
    error_destroy(choose_value(whole, agent->reading.value));
    profile_tell_apart(whole); /* the selection may name a title */
    error_destroy(profile_merge(&window, whole, &agent->reading.selection));
    agent->paused_time += whole->quality.figures[QUALITY_PAUSED_TIME];
    profile_destroy(whole);
    VEC_FOR (note, &window.notes)
        if (strtab_add(&agent->notes_said, profile_text(&window, *note)))
            say("%s", profile_text(&window, *note));
    uint64_t periods = (uint64_t)profile_total(&window, profile_count_value(&window));
    for (size_t value = 0; value < window.value_count; value++)
        periods +=
            profile_is_further_event(&window, value) ? profile_samples_of(&window, value) : 0;
    agent->window_count++;
    agent->periods += periods;
    if (agent->folder.path && fail(window_folder_add(&agent->folder, &window), EXIT_FAILURE)) {
        agent->unwritten_periods += periods;
        agent->failed_to_write = true;
    }
    if (agent->pusher) {
        profile_tell_apart_in_series(&window, &agent->functions_pushed);
        push_window(agent, &window);
    }
}

/* The command is not to inherit it. */
static char *take_secret(const char *variable)
{
    const char *value = getenv(variable);
    char *secret = value && *value ? xstrdup(value) : NULL;
    unsetenv(variable);
    return secret;
}

static void finish(struct agent *agent)
{
    AUTO_BUF struct buf line = {0};
    buf_printf(&line, "took %s samples in %s window%s", format_count(agent->periods).text,
               format_count(agent->window_count).text, agent->window_count == 1 ? "" : "s");
    if (agent->folder.path)
        buf_printf(&line, "; wrote %s to %s",
                   format_count(agent->periods - agent->unwritten_periods).text,
                   agent->folder.path);
    const struct push_counts pushed =
        agent->pusher ? pusher_finish(TAKE(agent->pusher)) : (struct push_counts){0};
    if (agent->push.url)
        buf_printf(&line, "; pushed %s, %s refused, %s dropped",
                   format_count(pushed.delivered).text, format_count(pushed.refused).text,
                   format_count(pushed.dropped).text);
    if (agent->paused_time)
        buf_printf(&line, "; paused for %s", format_duration(agent->paused_time).text);
    if (agent->window_count && (!agent->reading.quiet || pushed.refused || pushed.dropped))
        say("%s", buf_text(&line));
}

static struct error *start_and_run(struct agent *agent, struct pipeline **pipeline)
{
    if (agent->push.url)
        TRY(pusher_create(&agent->push, &agent->pusher));
    if (agent->folder.path)
        TRY(window_folder_open(&agent->folder));
    VEC_FOR (label, &agent->push.labels.all)
        VEC_PUSH(&agent->labels,
                 {.type = ATTRIBUTE_TEXT, .key = label->name, .text = label->value});
    if (agent->push.url)
        pyroscope_labels_add_identity(&agent->push.labels);
    agent->label_set = attribute_set_of(agent->labels.items, agent->labels.count);
    const struct pipeline_options options = {.session = &agent->session,
                                             .search = agent->reading.search,
                                             .window = agent->window,
                                             .sink = &agent->windows,
                                             .attributes =
                                                 agent->labels.count ? &agent->label_set : NULL};
    TRY(pipeline_start(&options, pipeline));
    if (!agent->reading.quiet) {
        VEC_FOR (notice, session_notices(pipeline_session(*pipeline)))
            say("%s", *notice);
        say("sampling at %s Hz, in windows of %s",
            format_count(agent->session.sampling.frequency).text,
            format_duration(agent->window).text);
    }
    enum session_state state;
    return pipeline_run(*pipeline, &state);
}

static int run_agent(struct agent *agent)
{
    struct error *error = live_finish(&agent->session, &agent->reading, agent->sink.command);
    if (!error && agent->push.url && !agent->has_service &&
        !scope_spans_services(&agent->session.scope))
        error = error_new("--pyroscope needs --service NAME");
    if (!error && !agent->push.url && agent->push.labels.all.count)
        error = error_new("--service and --label need --pyroscope URL");
    if (error)
        return usage_error(&agent_command, error);
    if (!agent->push.url && !agent->folder.path)
        agent->folder.path = DEFAULT_FOLDER;
    agent->push.bearer.text = take_secret("SPROF_BEARER");
    agent->push.basic_auth.text = take_secret("SPROF_BASIC_AUTH");

    struct pipeline *pipeline = NULL;
    error = start_and_run(agent, &pipeline);
    finish(agent);
    const int status = pipeline_status(pipeline, error);
    pipeline_destroy(pipeline);
    return !status && agent->failed_to_write ? EXIT_FAILURE : status;
}

static int run(char **arguments)
{
    struct agent agent = {.sink.take = take,
                          .windows.take = take_window,
                          .window = 10 * SECOND,
                          .folder.max_age = SECOND * 24 * 3600,
                          .push = {.timeout = 10 * SECOND, .tell = tell}};
    profile_init(&agent.functions_pushed, false);
    sampling_init(&agent.session);
    agent.session.sampling.frequency = CONTINUOUS_FREQUENCY;
    int status;
    if (options_parse(&agent_command, arguments, &agent.sink, &status))
        status = run_agent(&agent);
    free(agent.push.bearer.text);
    free(agent.push.basic_auth.text);
    VEC_FREE(&agent.labels);
    pyroscope_labels_deinit(&agent.push.labels);
    window_folder_deinit(&agent.folder);
    strtab_deinit(&agent.notes_said);
    profile_deinit(&agent.functions_pushed);
    reading_deinit(&agent.reading);
    sampling_deinit(&agent.session);
    return status;
}

const struct command_spec agent_command = {
    .name = "agent",
    .summary = "Profile a service all the time, into a folder or to Pyroscope",
    .usage =
        "[OPTIONS] -p PID[,PID...] | --name PATTERN | --cgroup NAME | -a | [--] COMMAND [ARG...]",
    .groups = (const struct option_group *const[]){&window_options, &push_options, &target_options,
                                                   &sampling_options, &timing_options,
                                                   &search_options, &selection_options, NULL},
    .operands = OPERANDS_COMMAND,
    .reads_environment = true,
    .run = run,
};

#include "cli/options/sampling.h"

#include <inttypes.h>

#include "cli/options/values.h"
#include "cli/output/caller.h"
#include "cli/output/messages.h"
#include "format/base/text.h"
#include "record/ptrace/ptrace_sampler.h"

#define DEFAULT_FREQUENCY 999
#define MAX_CPU_NUMBER 8191
#define MAX_EVENTS_BESIDE_OTHERS 16
#define MAX_HEAP_INTERVAL (UINT64_C(1) << 30)

enum {
    OPTION_PID,
    OPTION_TID,
    OPTION_NAME,
    OPTION_ALL,
    OPTION_CPU,
    OPTION_CGROUP,
    OPTION_NO_INHERIT,
    OPTION_DURATION,
    OPTION_FREQUENCY,
    OPTION_EVENT,
    OPTION_PERIOD,
    OPTION_FILTER,
    OPTION_NO_KERNEL,
    OPTION_UNWIND,
    OPTION_CALL_GRAPH,
    OPTION_IGNORED,
    OPTION_SAMPLER,
    OPTION_WALL,
    OPTION_TASKS,
    OPTION_HEAP,
    OPTION_HEAP_INTERVAL,
    OPTION_WAKERS,
    OPTION_DELAY,
    OPTION_PAUSED,
    OPTION_CONTROL,
    OPTION_NO_JIT_FLAGS,
    OPTION_NO_SCRIPTS,
    OPTION_USER,
    OPTION_ALLOW_SHORT_IO,
    OPTION_NO_COMMAND_LINES,
};

const struct option_group target_options = {
    "Target",
    (const struct option_spec[]){
        {OPTION_PID, 'p', "pid", "PID[,PID...]", "attach to these processes and their descendants"},
        {OPTION_TID, 't', "tid", "TID[,TID...]", "attach to these threads"},
        {OPTION_NAME, 0, "name", "PATTERN", "attach to what 'pgrep -f' finds, now and later"},
        {OPTION_ALL, 'a', "all", NULL, "the whole system, or all of this user's processes"},
        {OPTION_ALL, 0, "all-cpus", NULL, NULL},
        {OPTION_CPU, 'C', "cpu", "LIST", "only what runs on these CPUs, as in 0,2-3"},
        {OPTION_CGROUP, 0, "cgroup", "PATH|UNIT|ID", "a cgroup, systemd unit or container"},
        {OPTION_USER, 0, "user", "USER", "run the command as this user"},
        {OPTION_NO_INHERIT, 0, "no-inherit", NULL, "do not follow child processes"},
        {OPTION_NO_JIT_FLAGS, 0, "no-jit-flags", NULL,
         "run java, or a node that sprof cannot read, without adding flags"},
        {0},
    }};

const struct option_group timing_options = {
    "When",
    (const struct option_spec[]){
        {OPTION_DURATION, 'd', "duration", "TIME",
         "stop recording after TIME, as in 2s, 500ms or 1m"},
        {OPTION_DELAY, 0, "delay", "TIME", "begin recording after TIME"},
        {OPTION_PAUSED, 0, "paused", NULL, "begin paused; SIGUSR2 resumes and pauses"},
        {OPTION_CONTROL, 0, "control", "FIFO", "obey the lines pause, resume and stop from FIFO"},
        {0},
    }};

const struct option_group sampling_options = {
    "Sampling",
    (const struct option_spec[]){
        {OPTION_WALL, 0, "wall", NULL, "sample the time spent waiting too"},
        {OPTION_TASKS, 0, "tasks", NULL,
         "with --wall: that of asyncio tasks, greenlets and goroutines"},
        {OPTION_HEAP, 0, "heap", NULL, "sample a command's allocations too; else, page faults"},
        {OPTION_HEAP_INTERVAL, 0, "heap-interval", "SIZE",
         "bytes for each such sample (default: 16k to 8M, by the pace)"},
        {OPTION_WAKERS, 0, "wakers", "auto|yes|no", "record who ends each wait, which needs root"},
        {OPTION_FREQUENCY, 'F', "freq", "HZ",
         "samples a second of CPU time (default: 999; agent and serve: 99)"},
        {OPTION_EVENT, 'e', "event", "EVENT[,EVENT...]",
         "what to sample (default: cpu-clock); see 'sprof list'"},
        {OPTION_PERIOD, 'c', "count", "PERIOD", "sample every so many events, in place of -F"},
        {OPTION_FILTER, 0, "filter", "EXPRESSION", "for the tracepoint before it, as in 'fd == 2'"},
        {OPTION_SAMPLER, 0, "sampler", "auto|perf|ptrace",
         "auto uses ptrace where perf_event is denied"},
        {OPTION_ALLOW_SHORT_IO, 0, "allow-short-io", NULL,
         "let ptrace stop threads in long reads and writes"},
        {OPTION_NO_KERNEL, 0, "no-kernel", NULL, "sample user space only"},
        {OPTION_NO_SCRIPTS, 0, "no-scripts", NULL,
         "do not read Java, JavaScript, PHP, Python and Ruby frames"},
        {OPTION_NO_COMMAND_LINES, 0, "no-command-lines", NULL,
         "keep no arguments of processes, which may hold secrets"},
        {OPTION_UNWIND, 0, "unwind", "dwarf|fp",
         "fp is cheaper, but needs frame pointers (default: dwarf)"},
        {OPTION_CALL_GRAPH, 0, "call-graph", "MODE", NULL},
        {OPTION_IGNORED, 'g', NULL, NULL, NULL},
        {0},
    }};

void sampling_init(struct session_options *options)
{
    *options = (struct session_options){
        .sampling = {.frequency = DEFAULT_FREQUENCY, .kernel = true, .scripts = true},
        .scope.inherit = true,
        .has_caller = caller_is_there(),
    };
}

bool is_sampling_option(const struct option *option)
{
    return option->group == &target_options || option->group == &timing_options ||
           option->group == &sampling_options;
}

void sampling_deinit(struct session_options *options)
{
    VEC_FREE(&options->scope.pids);
    VEC_FREE(&options->scope.tids);
    VEC_FREE(&options->scope.cpus);
    event_list_deinit(&options->sampling.events);
}

/* perf's form may end in a stack size, which sprof has no need of. */
static struct error *take_unwind(struct sampler_options *sampling, const char *text,
                                 const char *separators)
{
    AUTO_FREE char *mode = xstrndup(text, strcspn(text, separators));
    unsigned choice;
    TRY(parse_choice(mode, "dwarf|fp", &choice));
    sampling->frame_pointers = choice;
    return NULL;
}

/* Adds to a list that is sorted, and has each CPU once. */
static struct error *take_cpus(u32_vec *cpus, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy, *range; (range = strsep(&rest, ","));) {
        const char *start = strsep(&range, "-");
        uint64_t first, last;
        TRY(parse_count(start, 0, MAX_CPU_NUMBER, &first));
        TRY(parse_count(range ? range : start, first, MAX_CPU_NUMBER, &last));
        size_t at = 0;
        for (uint32_t number = (uint32_t)first; number <= last; number++) {
            while (at < cpus->count && cpus->items[at] < number)
                at++;
            if (at == cpus->count || cpus->items[at] != number)
                VEC_SPLICE(cpus, at, 0, 1);
            cpus->items[at] = number;
        }
    }
    return NULL;
}

static struct error *take_rate(struct event_list *events, const char *text, bool is_period)
{
    struct rate_choice rate = {.is_period = is_period};
    TRY(parse_count(text, 1, is_period ? INT64_MAX : MAX_FREQUENCY, &rate.value));
    VEC_PUSH(&events->rates, rate);
    return NULL;
}

static struct error *take_once(const char **setting, const char *value)
{
    if (*setting)
        return error_new("it can be given only once");
    *setting = value;
    return *value ? NULL : error_new("it is empty");
}

struct error *sampling_take(struct session_options *options, const struct option *option)
{
    struct sampler_options *sampling = &options->sampling;
    unsigned choice;
    switch (option->id) {
    case OPTION_PID:
        return parse_ids(option->value, &options->scope.pids);
    case OPTION_TID:
        return parse_ids(option->value, &options->scope.tids);
    case OPTION_NAME:
        return take_once(&options->scope.name, option->value);
    case OPTION_CGROUP:
        return take_once(&options->scope.cgroup, option->value);
    case OPTION_ALL:
        options->scope.kind = SCOPE_SYSTEM;
        break;
    case OPTION_CPU:
        return take_cpus(&options->scope.cpus, option->value);
    case OPTION_NO_INHERIT:
        options->scope.inherit = false;
        break;
    case OPTION_DURATION:
        TRY(parse_duration(option->value, &options->duration));
        return options->duration ? NULL : error_new("the duration must be more than zero");
    case OPTION_FREQUENCY:
    case OPTION_PERIOD:
        return take_rate(&sampling->events, option->value, option->id == OPTION_PERIOD);
    case OPTION_EVENT:
        return event_list_add(&sampling->events, option->value);
    case OPTION_FILTER:
        return event_list_add_filter(&sampling->events, option->value);
    case OPTION_SAMPLER:
        TRY(parse_choice(option->value, "auto|perf|ptrace", &choice));
        options->sampler = choice;
        break;
    case OPTION_NO_JIT_FLAGS:
        options->scope.no_jit_flags = true;
        break;
    case OPTION_USER:
        options->scope.user = option->value;
        break;
    case OPTION_NO_SCRIPTS:
        sampling->scripts = false;
        break;
    case OPTION_NO_COMMAND_LINES:
        sampling->no_command_lines = options->scope.hides_arguments = true;
        break;
    case OPTION_ALLOW_SHORT_IO:
        sampling->cuts_transfers = true;
        break;
    case OPTION_WALL:
        sampling->wall = true;
        break;
    case OPTION_TASKS:
        sampling->tasks = true;
        break;
    case OPTION_HEAP:
        sampling->heap = HEAP_BY_LIBRARY;
        break;
    case OPTION_HEAP_INTERVAL:
        TRY(parse_size(option->value, &options->scope.heap_interval));
        return options->scope.heap_interval - 1 < MAX_HEAP_INTERVAL
                   ? NULL
                   : error_new("it must be from 1 to 1G");
    case OPTION_WAKERS:
        TRY(parse_choice(option->value, "auto|yes|no", &choice));
        sampling->wakers = choice;
        break;
    case OPTION_DELAY:
        return parse_duration(option->value, &options->delay);
    case OPTION_PAUSED:
        sampling->start_paused = true;
        break;
    case OPTION_CONTROL: /* perf's form is fifo:PATH */
        options->control_path =
            option->value + (text_starts_with(option->value, "fifo:") ? strlen("fifo:") : 0);
        break;
    case OPTION_NO_KERNEL:
        sampling->kernel = false;
        break;
    case OPTION_UNWIND:
    case OPTION_CALL_GRAPH:
        return take_unwind(sampling, option->value, option->id == OPTION_CALL_GRAPH ? "," : "");
    }
    return NULL;
}

bool sampling_names_scope(const struct session_options *options)
{
    const struct scope *scope = &options->scope;
    return scope->pids.count || scope->tids.count || scope->name || scope->cgroup ||
           scope->cpus.count || scope->kind == SCOPE_SYSTEM;
}

static struct error *finish_scope(struct session_options *options)
{
    struct scope *scope = &options->scope;
    const bool attaches = scope->pids.count || scope->tids.count;
    if (!sampling_names_scope(options))
        return scope->command ? NULL
                              : error_new("give a command to run, or a process to attach to with "
                                          "-p; or --name, --cgroup or -a");
    /* perf needs -a beside a cgroup. */
    if (attaches + (scope->name != NULL) + (scope->cgroup || scope->kind == SCOPE_SYSTEM) > 1)
        return error_new("give only one of -p/-t, --name, --cgroup and -a");
    scope->kind = attaches        ? SCOPE_TASKS
                  : scope->name   ? SCOPE_NAME
                  : scope->cgroup ? SCOPE_CGROUP
                                  : SCOPE_SYSTEM;
    if (scope->command && attaches)
        return error_new(
            "give either a command or -p/-t; to attach for a while, use -d, as in -d 10s");
    if (scope->user && !scope->command)
        return error_new("--user is for a command that sprof runs, and not for %s",
                         attaches ? "-p or -t" : "choosing processes");
    if (!scope->inherit && !attaches && !scope->name)
        return error_new(
            "--no-inherit is for a command, -p or --name: -a, -C and --cgroup take all");
    if (scope->cpus.count && (options->sampling.wall || options->sampler == SAMPLER_PTRACE))
        return error_new("-C cannot go with %s", options->sampling.wall
                                                     ? "--wall: a thread that waits is on no CPU"
                                                     : "the ptrace sampler, which follows threads");
    return NULL;
}

static struct error *finish_events(struct session_options *options)
{
    struct sampler_options *sampling = &options->sampling;
    TRY(event_list_finish(&sampling->events, sampling->frequency, sampling->wall));
    const struct event_spec *first = &sampling->events.specs.items[0];
    sampling->frequency = first->frequency ? first->frequency : sampling->frequency;
    bool wants_kernel = false;
    VEC_FOR (spec, &sampling->events.specs)
        wants_kernel |= !spec->omits_kernel;
    sampling->kernel &= wants_kernel;
    return options->sampler == SAMPLER_PTRACE && !ptrace_can_sample(&sampling->events)
               ? error_new("the ptrace sampler measures time, so it cannot sample %s",
                           VEC_LAST(&sampling->events.specs).name)
               : NULL;
}

static struct error *finish_heap(struct session_options *options)
{
    struct sampler_options *sampling = &options->sampling;
    const bool is_launched = !sampling_names_scope(options);
    if (options->scope.heap_interval && !(sampling->heap && is_launched))
        return error_new("--heap-interval needs --heap, and a command to run");
    if (sampling->heap && sampling->frame_pointers)
        return error_new("--heap reads whole stacks, so it cannot go with --unwind fp");
    options->scope.samples_heap = sampling->heap && is_launched;
    if (!sampling->heap || is_launched)
        return NULL;
    if (sampling->events.specs.count || sampling->wall || options->sampler == SAMPLER_PTRACE)
        return error_new("on a running process --heap samples page faults, which does not go with "
                         "-e, --wall or the ptrace sampler");
    sampling->heap = HEAP_BY_FAULTS;
    return event_list_add(&sampling->events, "page-faults");
}

struct error *sampling_finish(struct session_options *options, char *const *command)
{
    options->scope.command = command;
    if (options->delay && options->sampling.start_paused)
        return error_new(
            "--delay resumes by itself and --paused waits to be told: give one of them");
    options->sampling.start_paused |= options->delay != 0;
    TRY(finish_heap(options));
    TRY(finish_events(options));
    if (options->sampling.tasks && !options->sampling.wall)
        return error_new("--tasks samples waiting, so it needs --wall");
    if (options->sampling.tasks && options->sampling.frame_pointers)
        return error_new("--tasks reads whole stacks, so it cannot go with --unwind fp");
    if ((options->sampling.tasks || options->sampling.heap) &&
        options->sampling.events.specs.count > MAX_EVENTS_BESIDE_OTHERS)
        return error_new("--tasks and --heap leave room for %d events", MAX_EVENTS_BESIDE_OTHERS);
    if (options->sampling.wakers == WAKERS_WANTED &&
        (!options->sampling.wall || options->sampler == SAMPLER_PTRACE))
        return error_new("--wakers needs --wall and the perf sampler");
    if (options->sampler == SAMPLER_PTRACE && options->sampling.frame_pointers)
        return error_new(
            "--unwind fp is done by perf_event; the ptrace sampler always gives whole stacks");
    return finish_scope(options);
}

void sampling_warn_of_idle_options(const struct session_options *options)
{
    const struct event_list *events = &options->sampling.events;
    VEC_FOR (rate, &events->rates)
        if (!events->uses_rate[rate->is_period])
            say("%s %" PRIu64 " has no effect: each event has another rate",
                rate->is_period ? "-c" : "-F", rate->value);
    if (options->sampling.cuts_transfers && options->sampler == SAMPLER_PERF)
        say("--allow-short-io has no effect on the perf sampler, which cuts no transfer");
    if (options->scope.no_jit_flags && !options->scope.command)
        say("--no-jit-flags has no effect without a command to run");
}

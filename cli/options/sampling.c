#include "cli/options/sampling.h"

#include "cli/options/values.h"
#include "format/base/text.h"
#include "record/perf/attributes.h"
#include "record/ptrace/ptrace_sampler.h"

#define DEFAULT_FREQUENCY 999
#define MAX_FREQUENCY 100000

enum {
    OPTION_PID,
    OPTION_TID,
    OPTION_NO_INHERIT,
    OPTION_DURATION,
    OPTION_FREQUENCY,
    OPTION_EVENT,
    OPTION_NO_KERNEL,
    OPTION_UNWIND,
    OPTION_CALL_GRAPH,
    OPTION_IGNORED,
    OPTION_SAMPLER,
    OPTION_WALL,
    OPTION_DELAY,
    OPTION_PAUSED,
    OPTION_CONTROL,
    OPTION_NO_JIT_FLAGS,
    OPTION_NO_SCRIPTS,
    OPTION_USER,
    OPTION_ALLOW_SHORT_IO,
};

const struct option_group target_options = {
    "Target", (const struct option_spec[]){
                  {OPTION_PID, 'p', "pid", "PID[,PID...]", "attach to these processes"},
                  {OPTION_TID, 't', "tid", "TID[,TID...]", "attach to these threads"},
                  {OPTION_USER, 0, "user", "USER", "run the command as this user"},
                  {OPTION_NO_INHERIT, 0, "no-inherit", NULL, "do not follow child processes"},
                  {OPTION_NO_JIT_FLAGS, 0, "no-jit-flags", NULL,
                   "run node and java without adding flags for names"},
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
        {OPTION_FREQUENCY, 'F', "freq", "HZ",
         "samples a second of CPU time (default: 999; agent and serve: 99)"},
        {OPTION_EVENT, 'e', "event", "EVENT", "what to sample (default: cpu-clock)"},
        {OPTION_SAMPLER, 0, "sampler", "auto|perf|ptrace",
         "auto uses ptrace where perf_event is denied"},
        {OPTION_ALLOW_SHORT_IO, 0, "allow-short-io", NULL,
         "let ptrace stop threads in long reads and writes"},
        {OPTION_NO_KERNEL, 0, "no-kernel", NULL, "sample user space only"},
        {OPTION_NO_SCRIPTS, 0, "no-scripts", NULL, "do not read Python and Ruby frames"},
        {OPTION_UNWIND, 0, "unwind", "dwarf|fp",
         "fp is cheaper, but needs frame pointers (default: dwarf)"},
        {OPTION_CALL_GRAPH, 0, "call-graph", "MODE", NULL},
        {OPTION_IGNORED, 'g', NULL, NULL, NULL},
        {0},
    }};

void sampling_init(struct session_options *options)
{
    *options = (struct session_options){
        .sampling = {.event_name = "cpu-clock",
                     .frequency = DEFAULT_FREQUENCY,
                     .kernel = true,
                     .scripts = true},
        .scope.inherit = true,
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

struct error *sampling_take(struct session_options *options, const struct option *option)
{
    struct sampler_options *sampling = &options->sampling;
    unsigned choice;
    switch (option->id) {
    case OPTION_PID:
        return parse_ids(option->value, &options->scope.pids);
    case OPTION_TID:
        return parse_ids(option->value, &options->scope.tids);
    case OPTION_NO_INHERIT:
        options->scope.inherit = false;
        break;
    case OPTION_DURATION:
        TRY(parse_duration(option->value, &options->duration));
        return options->duration ? NULL : error_new("the duration must be more than zero");
    case OPTION_FREQUENCY:
        return parse_count(option->value, 1, MAX_FREQUENCY, &sampling->frequency);
    case OPTION_EVENT:
        sampling->event_name = option->value;
        return perf_check_event_name(option->value);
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
    case OPTION_ALLOW_SHORT_IO:
        sampling->cuts_transfers = true;
        break;
    case OPTION_WALL:
        sampling->wall = true;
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

struct error *sampling_finish(struct session_options *options, char *const *command)
{
    const bool attaches = options->scope.pids.count || options->scope.tids.count;
    options->scope.kind = attaches ? SCOPE_TASKS : SCOPE_COMMAND;
    options->scope.command = command;
    if (options->delay && options->sampling.start_paused)
        return error_new(
            "--delay resumes by itself and --paused waits to be told: give one of them");
    options->sampling.start_paused |= options->delay != 0;
    if ((options->sampling.wall || options->sampler == SAMPLER_PTRACE) &&
        !ptrace_can_sample(options->sampling.event_name))
        return error_new("%s measures time, so it cannot sample %s",
                         options->sampling.wall ? "--wall" : "the ptrace sampler",
                         options->sampling.event_name);
    if (options->sampler == SAMPLER_PTRACE && options->sampling.frame_pointers)
        return error_new(
            "--unwind fp is done by perf_event; the ptrace sampler always gives whole stacks");
    if (command && attaches)
        return error_new(
            "give either a command or -p/-t; to attach for a while, use -d, as in -d 10s");
    if (options->scope.user && attaches)
        return error_new("--user is for a command that sprof runs, and not for -p or -t");
    if (!command && !attaches)
        return error_new("give a command to run, or a process to attach to with -p");
    return NULL;
}

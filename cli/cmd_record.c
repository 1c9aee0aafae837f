#include <malloc.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/sampling.h"
#include "format/base/text.h"
#include "record/recorder.h"

enum {
    OPTION_OUTPUT,
    OPTION_QUIET,
};

static const struct option_group file_options = {
    "Output", (const struct option_spec[]){
                  {OPTION_OUTPUT, 'o', "output", "FILE",
                   "write FILE; - is standard output (default: sprof.data)"},
                  {OPTION_QUIET, 'q', "quiet", NULL, "say nothing but failures"},
                  {0},
              }};

struct settings {
    struct option_sink sink;
    struct session_options session;
    const char *output;
    bool quiet;
};

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct settings *settings = CONTAINER_OF(sink, struct settings, sink);
    if (option->group != &file_options)
        return sampling_take(&settings->session, option);
    if (option->id == OPTION_OUTPUT)
        settings->output = option->value;
    else
        settings->quiet = true;
    return NULL;
}

static void summarize(const struct settings *settings, const struct recorder *recorder)
{
    const uint64_t lost = recorder->totals.values[TOTAL_LOST_SAMPLES];
    AUTO_BUF struct buf line = {0};
    buf_printf(&line, "wrote %s samples to %s (%s)",
               format_count(recorder->writer.samples_written).text,
               is_standard_output(settings->output) ? "standard output" : settings->output,
               format_size(recorder->writer.bytes_written).text);
    if (lost)
        buf_printf(&line, "; %s more were lost", format_count(lost).text);
    if (recorder->flags & RECORDED_KERNEL_DENIED)
        buf_add_text(&line, "; user space only, as sampling the kernel needs privileges");
    say("%s", buf_text(&line));
}

static int record_with(const struct settings *settings, struct recorder *recorder)
{
    struct error *error = recorder_start(recorder, settings->output);
    if (error) {
        const int status = session_command_status(recorder->session);
        return fail(error, status ? status : EXIT_RECORD_FAILED);
    }
    if (!settings->quiet && !settings->session.command && !settings->session.duration)
        say("recording; press Ctrl-C to stop");

    enum session_state state;
    error = recorder_run(recorder, &state);
    const bool failed = error != NULL;
    if (failed)
        say("%s; stopped after %s samples, which can be reported", error->message,
            format_count(recorder->writer.samples_written).text);
    else if (!settings->quiet)
        summarize(settings, recorder);
    error_destroy(error);
    if (!settings->quiet && state != SESSION_INTERRUPTED && session_command_runs(recorder->session))
        say("the command runs on; waiting for it to end");
    const int status = session_command_status(recorder->session);
    return failed ? EXIT_RECORD_FAILED : status;
}

static int record(struct settings *settings)
{
    struct error *error = sampling_finish(&settings->session, settings->sink.command);
    if (!error && is_standard_output(settings->output) && isatty(STDOUT_FILENO))
        error = error_new("a recording is not for a terminal: redirect it, or name a file with -o");
    if (error)
        return usage_error(&record_command, error);
    settings->session.command_output_to_stderr = is_standard_output(settings->output);

    /* Stack copies come and go all the time; returning their memory would only mean faulting it in
     * again. */
    mallopt(M_MMAP_THRESHOLD, 16 * MIB);
    mallopt(M_TRIM_THRESHOLD, 64 * MIB);
    CLEANUP(recorder_deinit) struct recorder recorder;
    recorder_init(&recorder, &settings->session);
    return record_with(settings, &recorder);
}

static int run(char **arguments)
{
    struct settings settings = {.sink.take = take, .output = DEFAULT_RECORDING};
    sampling_init(&settings.session);
    int status;
    if (options_parse(&record_command, arguments, &settings.sink, &status))
        status = record(&settings);
    sampling_deinit(&settings.session);
    return status;
}

const struct command_spec record_command = {
    .name = "record",
    .summary = "Run or attach to a program, and write its samples to a file",
    .usage = "[OPTIONS] [--] COMMAND [ARG...]\n[OPTIONS] -p PID[,PID...] | -t TID[,TID...]",
    .groups = (const struct option_group *const[]){&target_options, &sampling_options,
                                                   &file_options, NULL},
    .runs_command = true,
    .run = run,
};

#include <unistd.h>

#include "cli/commands.h"
#include "cli/live/repetition.h"
#include "cli/options/reading.h"
#include "cli/options/sampling.h"
#include "cli/options/values.h"
#include "cli/output/destination.h"
#include "cli/output/last_resort.h"
#include "cli/output/messages.h"
#include "cli/show/export.h"
#include "format/base/shared_path.h"
#include "format/base/text.h"
#include "format/base/units.h"
#include "format/profile/heap.h"
#include "format/profile/packed.h"
#include "record/recorder.h"
#include "record/target/signals.h"
#include "report/query/runs.h"
#include "report/text/quality_text.h"

enum {
    OPTION_OUTPUT,
    OPTION_QUIET,
    OPTION_MAX_SIZE,
    OPTION_REPEAT,
};

static const struct option_group output_options = {
    "Output", (const struct option_spec[]){
                  {OPTION_OUTPUT, 'o', "output", "FILE",
                   "write FILE (default: sprof.data), or convert to it if it ends in .svg, .html, "
                   ".pb.gz or .folded"},
                  {OPTION_MAX_SIZE, 0, "max-size", "SIZE",
                   "stop recording before the file passes SIZE, as in 100M"},
                  {OPTION_REPEAT, 0, "repeat", "N",
                   "run the command N times, and keep the runs apart for diff"},
                  {OPTION_QUIET, 'q', "quiet", NULL, "say nothing but failures"},
                  {0},
              }};

struct settings {
    struct option_sink sink;
    struct session_options session;
    const char *output;
    const char *converted; /* what to make of the recording, or NULL */
    bool quiet;
    uint64_t max_size, repeats;
    struct repetition repetition;
};

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct settings *settings = CONTAINER_OF(sink, struct settings, sink);
    if (option->group != &output_options || option->id == OPTION_MAX_SIZE)
        repetition_pass_on(&settings->repetition, option);
    if (option->group != &output_options)
        return sampling_take(&settings->session, option);
    switch (option->id) {
    case OPTION_OUTPUT:
        settings->output = option->value;
        break;
    case OPTION_QUIET:
        settings->quiet = true;
        break;
    case OPTION_REPEAT:
        return parse_count(option->value, 1, MAX_RUNS, &settings->repeats);
    case OPTION_MAX_SIZE:
        TRY(parse_size(option->value, &settings->max_size));
        return settings->max_size < MIN_RECORDING_SIZE
                   ? error_new("a recording needs at least %zuk", MIN_RECORDING_SIZE / KIB)
                   : NULL;
    }
    return NULL;
}

static void summarize(const struct settings *settings, const struct recorder *recorder,
                      enum session_state state)
{
    const uint64_t rate = lowered_rate(settings->session.sampling.frequency,
                                       recorder->totals.values[TOTAL_POLLS], recorder->wall_time);
    const uint64_t lost = recorder->totals.values[TOTAL_LOST_SAMPLES];
    const uint64_t paused = recorder->totals.values[TOTAL_PAUSED_TIME];
    for (uint32_t i = 1; i < strtab_count(&recorder->notes); i++)
        say("%s", strtab_text(&recorder->notes, i));
    AUTO_BUF struct buf line = {0};
    buf_printf(&line, "wrote %s samples to %s (%s)",
               format_count(recorder->writer.samples_written).text,
               is_standard_output(settings->output) ? "standard output" : settings->output,
               format_size(recorder->writer.bytes_written).text);
    if (state == SESSION_SIZE_REACHED)
        buf_add_text(&line, "; stopped at --max-size");
    if (paused)
        buf_printf(&line, "; paused for %s", format_duration(paused).text);
    if (rate)
        buf_printf(&line, "; could not keep up, and lowered the rate to %s Hz",
                   format_count(rate).text);
    if (lost)
        buf_printf(&line, "; %s more were lost", format_count(lost).text);
    if (recorder->flags & RECORDED_KERNEL_DENIED)
        buf_add_text(&line, "; user space only, as sampling the kernel needs privileges");
    say("%s", buf_text(&line));
}

static void announce(const struct settings *settings, const struct recorder *recorder)
{
    const struct session_options *session = &settings->session;
    VEC_FOR (notice, session_notices(recorder->session))
        say("%s", *notice);
    if (session->sampling.start_paused && !session->delay && !session->control_path)
        say("paused; 'kill -USR2 %d' resumes, and pauses again", getpid());
    else if (!session->scope.command && !session->duration)
        say("recording; press Ctrl-C to stop");
}

static struct error *check_writable(const char *path)
{
    struct outfile file;
    TRY(outfile_open(&file, path, 0600));
    outfile_close(&file);
    return NULL;
}

static struct error *convert(const struct settings *settings, const struct recorder *recorder)
{
    signals_close();
    error_destroy(shared_path_make_folders(settings->converted)); /* a clean step may have run */
    CLEANUP(reading_deinit)
    struct reading reading = {.output = settings->converted, .quiet = settings->quiet};
    AUTO_FREE char *recording = recording_file_own_path(&recorder->file);
    VEC_PUSH(&reading.paths, recording);
    return export_run(
        &(struct export_settings){.format = export_format_of(settings->converted, false)},
        &reading);
}

/* Returns whether the recording is where it should be. */
static bool secure(const struct settings *settings, struct recorder *recorder)
{
    bool was_displaced;
    if (fail(recorder_secure(recorder, &was_displaced), EXIT_FAILURE))
        return false;
    if (was_displaced && !settings->quiet)
        say("%s was removed or replaced meanwhile, so the recording was put back",
            settings->output);
    return !recorder->is_spoilt;
}

/* Returns whether all went well. */
static bool run_and_tell(const struct settings *settings, struct recorder *recorder)
{
    enum session_state state;
    struct error *error = recorder_run(recorder, &state);
    const bool is_secure = secure(settings, recorder), succeeded = is_secure && !error;
    if (error && is_secure)
        say("%s; stopped after %s samples, which can be reported", error->message,
            format_count(recorder->writer.samples_written).text);
    else if (error)
        say("%s", error->message);
    else if (is_secure && !settings->quiet)
        summarize(settings, recorder, state);
    if (recorder->store_problem && !settings->quiet)
        say("%s", recorder->store_problem->message);
    error_destroy(error);
    if (!settings->quiet && state != SESSION_INTERRUPTED && session_command_runs(recorder->session))
        say("the command runs on; waiting for it to end");
    return succeeded;
}

static int record_with(const struct settings *settings, struct recorder *recorder)
{
    struct error *error = recorder_start(recorder, settings->output);
    if (error) {
        const int status = session_command_status(recorder->session);
        return fail(error, status ? status : EXIT_RECORD_FAILED);
    }
    if (!settings->quiet)
        announce(settings, recorder);
    bool succeeded = run_and_tell(settings, recorder);
    const int status = session_command_status(recorder->session);
    /* A finished file may be moved at will. But the command may have run on, and removed it. */
    if (succeeded && (recording_file_is_nameless(&recorder->file) ||
                      !recording_file_is_intact(&recorder->file, recorder->writer.bytes_written)))
        succeeded = secure(settings, recorder);
    if (!succeeded || (settings->converted && fail(convert(settings, recorder), EXIT_FAILURE)))
        return EXIT_RECORD_FAILED;
    return status;
}

static struct error *keep_runs(const struct settings *settings, struct outfile *file,
                               struct profile *runs)
{
    struct output out = {.fd = file->fd};
    profile_settle_peak(runs);
    packed_write(runs, PACKED_SMALL, &out);
    const int code = output_finish(&out);
    if (code)
        return error_os(code, "cannot write %s", settings->output);
    TRY(outfile_commit(file, true));
    if (!settings->quiet)
        say("wrote %zu run%s to %s", profile_run_count(runs),
            profile_run_count(runs) == 1 ? "" : "s", settings->output);
    return NULL;
}

/* The runs before one that fails are kept. */
static int record_runs(struct settings *settings)
{
    if (settings->session.scope.kind != SCOPE_COMMAND || settings->converted ||
        is_standard_output(settings->output))
        return usage_error(
            &record_command,
            error_new("--repeat needs a command, and a file for the recording itself"));
    struct outfile file;
    if (fail(outfile_open(&file, settings->output, 0600), EXIT_FAILURE))
        return EXIT_RECORD_FAILED;
    AUTO_PROFILE struct profile runs;
    profile_init(&runs, true);
    int status = 0;
    for (unsigned run = 1; run <= settings->repeats && !status; run++) {
        struct error *error = repetition_run(&settings->repetition,
                                             (const char *const *)settings->sink.command, &runs);
        status =
            fail(error_context(error, "run %u", run),
                 settings->repetition.status ? settings->repetition.status : EXIT_RECORD_FAILED);
    }
    if (runs.value_count && fail(keep_runs(settings, &file, &runs), EXIT_FAILURE))
        status = EXIT_RECORD_FAILED;
    outfile_close(&file);
    return status;
}

static int record(struct settings *settings)
{
    struct error *error = sampling_finish(&settings->session, settings->sink.command);
    if (!error && is_standard_output(settings->output) && isatty(STDOUT_FILENO))
        error = error_new("a recording is not for a terminal: redirect it, or name a file with -o");
    if (error)
        return usage_error(&record_command, error);
    if (!settings->quiet)
        sampling_warn_of_idle_options(&settings->session);
    if (export_format_of(settings->output, false) != EXPORT_NONE) {
        settings->converted = settings->output;
        settings->output = DEFAULT_RECORDING;
        if (fail(check_writable(settings->converted), EXIT_FAILURE))
            return EXIT_RECORD_FAILED;
    }
    if (settings->repeats)
        return record_runs(settings);
    settings->session.scope.command_streams =
        is_standard_output(settings->output) ? STREAMS_OUTPUT_TO_STDERR : STREAMS_KEPT;

    CLEANUP(recorder_deinit) struct recorder recorder;
    recorder_init(&recorder, &settings->session, settings->max_size);
    last_resort_set_session(recorder.session);
    const int status = record_with(settings, &recorder);
    last_resort_set_session(NULL);
    return status;
}

static int run(char **arguments)
{
    struct settings settings = {.sink.take = take, .output = DEFAULT_RECORDING};
    last_resort_set_status(EXIT_RECORD_FAILED);
    sampling_init(&settings.session);
    int status;
    if (options_parse(&record_command, arguments, &settings.sink, &status))
        status = record(&settings);
    repetition_deinit(&settings.repetition);
    sampling_deinit(&settings.session);
    return status;
}

const struct command_spec record_command = {
    .name = "record",
    .summary = "Run or attach to a program, and write its samples to a file",
    .usage = "[OPTIONS] [--] COMMAND [ARG...]\n[OPTIONS] -p PID[,PID...] | -t TID[,TID...]\n"
             "[OPTIONS] --name PATTERN | --cgroup NAME | -a [-- COMMAND [ARG...]]",
    .groups = (const struct option_group *const[]){&target_options, &sampling_options,
                                                   &timing_options, &output_options, NULL},
    .operands = OPERANDS_COMMAND,
    .usage_status = EXIT_RECORD_FAILED, /* every other status may be the command's */
    .run = run,
};

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/live/repetition.h"
#include "cli/options/sampling.h"
#include "cli/options/values.h"
#include "cli/output/messages.h"
#include "cli/show/comparison.h"
#include "format/base/file.h"
#include "format/profile/heap.h"
#include "format/profile/packed.h"

#define DEFAULT_RUNS 10

enum {
    OPTION_RUNS,
    OPTION_WARMUP,
};

static const struct option_group run_options = {
    "Runs",
    (const struct option_spec[]){
        {OPTION_RUNS, 'n', "runs", "N", "of each command (default: 10)"},
        {OPTION_WARMUP, 0, "warmup", "N", "of each before those, which do not count (default: 1)"},
        {0},
    }};

struct settings {
    struct option_sink sink;
    struct comparison comparison;
    struct repetition repetition;
    struct session_options session; /* only to check the options */
    uint64_t runs, warmups;
    text_vec commands;
    struct profile sides[2];
};

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct settings *settings = CONTAINER_OF(sink, struct settings, sink);
    if (!option->group) {
        VEC_PUSH(&settings->commands, option->value);
        return NULL;
    }
    if (option->group == &run_options)
        return option->id == OPTION_RUNS
                   ? parse_count(option->value, 2, MAX_RUNS, &settings->runs)
                   : parse_count(option->value, 0, MAX_RUNS, &settings->warmups);
    if (!is_sampling_option(option))
        return comparison_take(&settings->comparison, option);
    repetition_pass_on(&settings->repetition, option);
    return sampling_take(&settings->session, option);
}

static void show_progress(const struct settings *settings, uint64_t round)
{
    if (settings->comparison.reading.quiet || !isatty(STDERR_FILENO))
        return;
    fputs("\r\033[K", stderr);
    if (round < settings->warmups)
        fputs("sprof: warming up\r", stderr);
    else if (round < settings->warmups + settings->runs)
        fprintf(stderr, "sprof: run %u of %u\r", (unsigned)(round - settings->warmups + 1),
                (unsigned)settings->runs);
}

/* They take turns at going first, so that a machine which drifts favours neither. */
static struct error *run_in_turns(struct settings *settings)
{
    for (uint64_t round = 0; round < settings->warmups + settings->runs; round++) {
        show_progress(settings, round);
        for (size_t turn = 0; turn < 2; turn++) {
            const size_t side = (turn + round) % 2;
            const char *command = settings->commands.items[side];
            TRY(error_context(
                repetition_run(&settings->repetition, (const char *[]){"sh", "-c", command, NULL},
                               round < settings->warmups ? NULL : &settings->sides[side]),
                "'%s'", command));
        }
    }
    return NULL;
}

/* The comparison reads files, as for diff. This one lasts as long as the process. */
static struct error *hand_over(struct settings *settings, size_t side)
{
    struct output out = {.fd = memfd_create("runs", MFD_CLOEXEC)};
    if (out.fd < 0)
        return error_os(errno, "cannot keep the runs");
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", out.fd);
    profile_settle_peak(&settings->sides[side]);
    packed_write(&settings->sides[side], PACKED_SMALL, &out);
    const int code = output_finish(&out);
    VEC_PUSH(&settings->comparison.reading.paths, strtab_keep(&settings->repetition.texts, path));
    return code ? error_os(code, "cannot keep the runs") : NULL;
}

static struct error *compare(struct settings *settings)
{
    struct error *error = run_in_turns(settings);
    show_progress(settings, UINT32_MAX);
    TRY(error);
    TRY(hand_over(settings, VALUE_BEFORE));
    TRY(hand_over(settings, VALUE_AFTER));
    settings->comparison.table.wants_text |= !settings->comparison.export.format;
    return comparison_show(&settings->comparison);
}

static struct error *check(struct settings *settings)
{
    if (settings->commands.count != 2 || settings->comparison.reading.paths.count)
        return error_new(
            "give two commands, each in quotes, as in: sprof compare './old' './new --fast'");
    TRY(sampling_finish(&settings->session, (char *[]){(char[]){"sh"}, NULL}));
    if (!settings->comparison.reading.quiet)
        sampling_warn_of_idle_options(&settings->session);
    return comparison_finish(&settings->comparison);
}

static int run(char **arguments)
{
    struct settings settings = {
        .sink.take = take, .repetition.is_silent = true, .runs = DEFAULT_RUNS, .warmups = 1};
    comparison_init(&settings.comparison);
    sampling_init(&settings.session);
    for (size_t side = 0; side < 2; side++)
        profile_init(&settings.sides[side], true);
    int status;
    if (options_parse(&compare_command, arguments, &settings.sink, &status)) {
        struct error *error = check(&settings);
        status =
            error ? usage_error(&compare_command, error) : fail(compare(&settings), EXIT_FAILURE);
    }
    for (size_t side = 0; side < 2; side++)
        profile_deinit(&settings.sides[side]);
    VEC_FREE(&settings.commands);
    sampling_deinit(&settings.session);
    comparison_deinit(&settings.comparison);
    repetition_deinit(&settings.repetition);
    return status;
}

const struct command_spec compare_command = {
    .name = "compare",
    .summary = "Run two commands in turns, and show what differs beyond the noise",
    .usage = "[OPTIONS] 'COMMAND A' 'COMMAND B'",
    .groups = (const struct option_group *const[]){&run_options, &table_options_by_name,
                                                   &limit_options, &comparison_formats,
                                                   &graph_options, &file_options, &sampling_options,
                                                   &selection_options, &label_option, NULL},
    .run = run,
};

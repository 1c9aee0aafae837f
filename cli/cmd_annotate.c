#include "cli/commands.h"
#include "cli/options/idle_options.h"
#include "cli/options/reading.h"
#include "cli/output/destination.h"
#include "cli/output/messages.h"
#include "report/text/annotate.h"
#include "report/text/text_report.h"

enum {
    OPTION_ASSEMBLY,
    OPTION_INTEL,
    OPTION_IGNORED,
};

static const struct option_group view_options = {
    "View", (const struct option_spec[]){
                {OPTION_ASSEMBLY, 0, "asm", NULL, "show instructions instead of source lines"},
                {OPTION_INTEL, 0, "intel", NULL, "the same, in Intel's syntax"},
                {OPTION_IGNORED, 0, "stdio", NULL, NULL},
                {OPTION_IGNORED, 0, "text", NULL, NULL},
                {0},
            }};

struct settings {
    struct option_sink sink;
    struct reading reading;
    struct annotate_options annotate;
};

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct settings *settings = CONTAINER_OF(sink, struct settings, sink);
    if (option->group == &view_options) {
        settings->annotate.assembly |= option->id != OPTION_IGNORED;
        settings->reading.listing.wants_intel |= option->id == OPTION_INTEL;
    } else if (!option->group && !settings->annotate.function) {
        settings->annotate.function = option->value;
    } else {
        return reading_take(&settings->reading, option);
    }
    return NULL;
}

static struct error *annotate(struct settings *settings)
{
    AUTO_PROFILE struct profile profile;
    TRY(reading_load(&settings->reading,
                     (struct needs){.lines = true, .no_threads = true, .shows = SHOWS_SOURCE},
                     &profile));
    warn_of_idle_reading(&settings->reading);
    struct destination destination;
    TRY(destination_open(&destination, settings->reading.output, &settings->reading.paths));
    settings->annotate.listing = settings->reading.listing;
    text_write_header(&profile, &destination.out);
    return destination_finish(&destination,
                              annotate_write(&profile, &settings->annotate, &destination.out));
}

static int run(char **arguments)
{
    struct settings settings = {.sink.take = take};
    int status;
    if (options_parse(&annotate_command, arguments, &settings.sink, &status))
        status = settings.annotate.function
                     ? fail(annotate(&settings), EXIT_FAILURE)
                     : usage_error(&annotate_command,
                                   error_new("name a function; 'sprof report' lists them"));
    reading_deinit(&settings.reading);
    return status;
}

const struct command_spec annotate_command = {
    .name = "annotate",
    .summary = "Show a function's source or assembly, with the cost of each line",
    .usage = "[OPTIONS] FUNCTION [FILE...]",
    .groups = (const struct option_group *const[]){&view_options, &file_options, &search_options,
                                                   &extent_options, &selection_options,
                                                   &label_option, NULL},
    .run = run,
};

#include "cli/commands.h"
#include "cli/export.h"
#include "cli/messages.h"

static const struct option_group output_options = {
    "Output", (const struct option_spec[]){
                  {0, 'o', "output", "FILE", "write FILE; - is standard output"},
                  {0},
              }};

struct settings {
    struct option_sink sink;
    struct reading reading;
    enum export_format format;
    const char *output;
};

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct settings *settings = CONTAINER_OF(sink, struct settings, sink);
    if (option->group == &export_options)
        return export_choose(&settings->format, option);
    if (option->group != &output_options)
        return reading_take(&settings->reading, option);
    settings->output = option->value;
    return NULL;
}

static int convert(struct settings *settings)
{
    if (settings->format == EXPORT_NONE)
        return usage_error(&convert_command,
                           error_new("choose a format, such as --pprof or --folded"));
    return fail(export_run(settings->format, &settings->reading, settings->output), EXIT_FAILURE);
}

static int run(char **arguments)
{
    struct settings settings = {.sink.take = take};
    int status;
    if (options_parse(&convert_command, arguments, &settings.sink, &status))
        status = convert(&settings);
    reading_deinit(&settings.reading);
    return status;
}

const struct command_spec convert_command = {
    .name = "convert",
    .summary = "Write a profile in another format",
    .usage = "FORMAT [OPTIONS] [FILE...]",
    .groups = (const struct option_group *const[]){&export_options, &output_options, &input_options,
                                                   &selection_options, NULL},
    .run = run,
};

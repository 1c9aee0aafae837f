#include "cli/commands.h"
#include "cli/options/idle_options.h"
#include "cli/output/messages.h"
#include "cli/show/export.h"

struct settings {
    struct option_sink sink;
    struct reading reading;
    struct export_settings export;
};

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct settings *settings = CONTAINER_OF(sink, struct settings, sink);
    if (option->group == &export_options || option->group == &graph_options)
        return export_take(&settings->export, option);
    return reading_take(&settings->reading, option);
}

static int convert(struct settings *settings)
{
    struct export_settings *export = &settings->export;
    if (export->format == EXPORT_NONE)
        export->format = export_format_of(settings->reading.output, true);
    if (export->format == EXPORT_NONE)
        return usage_error(&convert_command,
                           error_new("choose a format, such as --svg or --pprof, or name an output "
                                     "that ends in .svg, .html, .pb.gz, .folded or .json"));
    if (!settings->reading.quiet)
        export_warn_of_idle_options(&settings->export, false);
    struct error *error = export_run(export, &settings->reading);
    warn_of_idle_reading(&settings->reading);
    return fail(error, EXIT_FAILURE);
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
    .usage = "FORMAT [OPTIONS] [FILE...]\n-o NAME.EXTENSION [OPTIONS] [FILE...]",
    .groups = (const struct option_group *const[]){&export_options, &graph_options, &file_options,
                                                   &search_options, &extent_options,
                                                   &selection_options, &label_option, NULL},
    .run = run,
};

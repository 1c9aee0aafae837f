#include "cli/commands.h"
#include "cli/output/messages.h"
#include "cli/show/comparison.h"

struct settings {
    struct option_sink sink;
    struct comparison comparison;
};

static struct error *take(struct option_sink *sink, const struct option *option)
{
    return comparison_take(&CONTAINER_OF(sink, struct settings, sink)->comparison, option);
}

static int compare(struct comparison *comparison)
{
    struct error *error =
        comparison->reading.paths.count == 2
            ? comparison_finish(comparison)
            : error_new("name two profiles, as in 'sprof diff sprof.data.old sprof.data'");
    return error ? usage_error(&diff_command, error)
                 : fail(comparison_show(comparison), EXIT_FAILURE);
}

static int run(char **arguments)
{
    struct settings settings = {.sink.take = take};
    comparison_init(&settings.comparison);
    int status;
    if (options_parse(&diff_command, arguments, &settings.sink, &status))
        status = compare(&settings.comparison);
    comparison_deinit(&settings.comparison);
    return status;
}

const struct command_spec diff_command = {
    .name = "diff",
    .summary = "Compare two profiles by time, the largest change first",
    .usage = "[OPTIONS] BEFORE AFTER",
    .groups = (const struct option_group *const[]){&table_options, &limit_options,
                                                   &comparison_formats, &graph_options,
                                                   &file_options, &search_options, &extent_options,
                                                   &selection_options, &label_option, NULL},
    .run = run,
};

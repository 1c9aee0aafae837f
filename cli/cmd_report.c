#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/export.h"
#include "cli/messages.h"
#include "cli/values.h"
#include "format/event.h"
#include "report/text_report.h"

/* With the header, that fills a screen of 24 lines. */
#define DEFAULT_ROWS 15
#define DEFAULT_MIN_PERCENT 1.0

enum {
    OPTION_TEXT,
    OPTION_TREE,
    OPTION_TOP,
    OPTION_SORT,
    OPTION_MIN_PERCENT,
    OPTION_OUTPUT,
};

static const struct option_group view_options = {
    "Views",
    (const struct option_spec[]){
        {OPTION_TEXT, 0, "text", NULL, "the functions that cost most"},
        {OPTION_TEXT, 0, "stdio", NULL, NULL},
        {OPTION_TREE, 0, "tree", NULL, "the call tree"},
        {OPTION_TOP, 'n', "top", "N", "show N rows; 0 is all (default: 15)"},
        {OPTION_SORT, 0, "sort", "self|total", "order the rows by this time (default: self)"},
        {OPTION_MIN_PERCENT, 0, "min-percent", "P",
         "leave smaller calls out of the tree (default: 1)"},
        {OPTION_OUTPUT, 'o', "output", "FILE", "write FILE; - is standard output"},
        {0},
    }};

struct settings {
    struct option_sink sink;
    struct reading reading;
    enum export_format format;
    struct text_options text;
    bool text_chosen, tree;
    const char *output;
};

static struct error *take_view_option(struct settings *settings, const struct option *option)
{
    uint64_t count;
    unsigned choice;
    settings->text_chosen |= option->id != OPTION_OUTPUT;
    switch (option->id) {
    case OPTION_TREE:
        settings->tree = true;
        break;
    case OPTION_TOP:
        TRY(parse_count(option->value, 0, UINT32_MAX, &count));
        settings->text.rows = count;
        break;
    case OPTION_SORT:
        TRY(parse_choice(option->value, "self|total", &choice));
        settings->text.order = choice ? ORDER_TOTAL : ORDER_SELF;
        break;
    case OPTION_MIN_PERCENT:
        return parse_percent(option->value, &settings->text.min_percent);
    case OPTION_OUTPUT:
        settings->output = option->value;
        break;
    }
    return NULL;
}

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct settings *settings = CONTAINER_OF(sink, struct settings, sink);
    if (option->group == &export_options)
        return export_choose(&settings->format, option);
    return option->group == &view_options ? take_view_option(settings, option)
                                          : reading_take(&settings->reading, option);
}

static struct error *report_text(struct settings *settings)
{
    AUTO_PROFILE struct profile profile;
    TRY(reading_load(&settings->reading, (struct needs){0}, &profile));
    struct destination destination;
    TRY(destination_open(&destination, settings->output, &settings->reading.paths));
    settings->text.value = profile.default_value;
    settings->text.key = settings->reading.lines ? KEY_LINE : KEY_FUNCTION;
    text_write_header(&profile, &destination.out);
    const bool shows_waits =
        profile.origin.flags & RECORDED_WALL && profile.default_value >= VALUE_WAIT;
    if (shows_waits && !settings->tree) {
        settings->text.rows -= settings->text.rows == DEFAULT_ROWS ? DEFAULT_ROWS / 2 : 0;
        text_write_waits(&profile, settings->text.rows, &destination.out);
    }
    if (settings->tree)
        text_write_tree(&profile, &settings->text, &destination.out);
    else
        text_write_table(&profile, &settings->text, &destination.out);
    return destination_finish(&destination);
}

static int report(struct settings *settings)
{
    if (settings->format == EXPORT_NONE)
        return fail(report_text(settings), EXIT_FAILURE);
    if (settings->text_chosen)
        return usage_error(&report_command,
                           error_new("the options of text views do not go with another format"));
    return fail(export_run(settings->format, &settings->reading, settings->output), EXIT_FAILURE);
}

static int run(char **arguments)
{
    struct settings settings = {.sink.take = take,
                                .text = {.rows = DEFAULT_ROWS, .min_percent = DEFAULT_MIN_PERCENT}};
    int status;
    if (options_parse(&report_command, arguments, &settings.sink, &status))
        status = report(&settings);
    reading_deinit(&settings.reading);
    return status;
}

const struct command_spec report_command = {
    .name = "report",
    .summary = "Show where the time went",
    .usage = "[OPTIONS] [FILE...]",
    .groups = (const struct option_group *const[]){&view_options, &export_options, &input_options,
                                                   &selection_options, NULL},
    .run = run,
};

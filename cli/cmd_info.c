#include "cli/commands.h"
#include "cli/options/reading.h"
#include "cli/output/destination.h"
#include "cli/output/messages.h"
#include "format/base/text.h"
#include "report/text/info.h"

static const struct option_group info_options = {"Format", (const struct option_spec[]){
                                                               {0, 0, "json", NULL, "write JSON"},
                                                               {0},
                                                           }};

struct settings {
    struct option_sink sink;
    struct reading reading;
    bool json;
};

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct settings *settings = CONTAINER_OF(sink, struct settings, sink);
    if (option->group != &info_options)
        return reading_take(&settings->reading, option);
    settings->json = true;
    return NULL;
}

static struct error *show(struct settings *settings)
{
    AUTO_PROFILE struct profile profile;
    TRY(reading_load(&settings->reading, (struct needs){0}, &profile));
    struct destination destination;
    TRY(destination_open(&destination, settings->reading.output, &settings->reading.paths));
    const char *output = settings->reading.output;
    if (settings->json || (output && text_ends_with(output, ".json"))) {
        struct json json = {.out = &destination.out.buf, .indented = true};
        json_begin_object(&json, NULL);
        info_add_json(&profile, &json);
        json_end_object(&json);
    } else {
        info_write_text(&profile, &destination.out.buf);
    }
    return destination_finish(&destination, NULL);
}

static int run(char **arguments)
{
    struct settings settings = {.sink.take = take};
    int status;
    if (options_parse(&info_command, arguments, &settings.sink, &status))
        status = fail(show(&settings), EXIT_FAILURE);
    reading_deinit(&settings.reading);
    return status;
}

const struct command_spec info_command = {
    .name = "info",
    .summary = "Say what was recorded, how, and how well",
    .usage = "[--json] [FILE]",
    .groups = (const struct option_group *const[]){&info_options, &file_options, &search_options,
                                                   &extent_options, &selection_options,
                                                   &label_option, NULL},
    .run = run,
};

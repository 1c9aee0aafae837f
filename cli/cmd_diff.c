#include "cli/browse.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/export.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/table_options.h"
#include "cli/values.h"
#include "report/diff_report.h"
#include "report/flame/svg.h"
#include "report/info.h"
#include "report/quality_text.h"

#define LARGEST_LIMIT 1e6

static const struct option_group limit_options = {
    "For CI",
    (const struct option_spec[]){
        {0, 0, "fail-above", "PERCENT", "exit with 1 if the total grew by more, and beyond noise"},
        {0},
    }};

static const struct option_group svg_option = {
    "Format", (const struct option_spec[]){
                  {EXPORT_SVG, 0, "svg", NULL,
                   "a flame graph coloured by change (default name: sprof-diff.svg)"},
                  {0},
              }};

struct settings {
    struct option_sink sink;
    struct reading reading;
    struct table_settings table;
    struct export_settings export;
    double limit; /* negative if there is none */
    struct browser browser;
    struct profile sides[2];
    struct diff diff;
    struct strtab texts;
    text_vec quality_lines;
    size_t header_lines;
};

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct settings *settings = CONTAINER_OF(sink, struct settings, sink);
    if (option->group == &table_options)
        return table_take(&settings->table, option);
    if (option->group == &svg_option || option->group == &graph_options)
        return export_take(&settings->export, option);
    if (option->group != &limit_options)
        return reading_take(&settings->reading, option);
    settings->table.wants_text = true;
    return parse_percent(option->value, LARGEST_LIMIT, &settings->limit);
}

static void add_quality_line(struct settings *settings, size_t side, bool is_first,
                             const char *text)
{
    AUTO_FREE char *line = xasprintf("%-8s%s",
                                     !is_first              ? ""
                                     : side == VALUE_BEFORE ? "Before:"
                                                            : "After:",
                                     text);
    VEC_PUSH(&settings->quality_lines, strtab_keep(&settings->texts, line));
}

static void describe_quality(struct settings *settings)
{
    struct quality_text texts[2];
    for (size_t side = 0; side < 2; side++) {
        quality_text_init(&texts[side], &settings->sides[side]);
        add_quality_line(settings, side, true, texts[side].overview);
        add_quality_line(settings, side, false, texts[side].shares);
    }
    settings->header_lines = settings->quality_lines.count;
    for (size_t side = 0; side < 2; side++) {
        VEC_FOR (finding, &texts[side].findings)
            add_quality_line(settings, side, true, *finding);
        quality_text_deinit(&texts[side]);
    }
}

static struct error *load_both(struct settings *settings, bool lines)
{
    for (size_t side = 0; side < 2; side++) {
        struct reading one = settings->reading;
        one.paths = (text_vec){&settings->reading.paths.items[side], 1, 1};
        TRY(reading_load(&one, (struct needs){.lines = lines, .no_threads = true},
                         &settings->sides[side]));
    }
    describe_quality(settings);
    for (size_t side = 0; side < 2; side++)
        if (profile_value_scale(&settings->sides[!side], settings->sides[!side].default_value) > 1)
            profile_refine_value(&settings->sides[side], settings->sides[side].default_value);
    return diff_init(&settings->diff, &settings->sides[VALUE_BEFORE],
                     &settings->sides[VALUE_AFTER]);
}

static struct error *load_for_ui(struct browser *browser, struct load_progress *progress,
                                 struct app_content *content)
{
    struct settings *settings = CONTAINER_OF(browser, struct settings, browser);
    settings->reading.progress = progress;
    settings->reading.listing.search = &settings->reading.search;
    TRY(load_both(settings, true));
    *content =
        (struct app_content){&settings->diff.paired, &settings->diff, &settings->reading.listing,
                             &settings->quality_lines, settings->header_lines};
    return NULL;
}

static void write_json(const struct settings *settings, struct buf *out)
{
    struct json json = {.out = out, .indented = true};
    json_begin_object(&json, NULL);
    diff_add_json(&settings->diff, &settings->table.text, &json);
    for (size_t side = 0; side < 2; side++) {
        json_begin_object(&json, side == VALUE_BEFORE ? "before" : "after");
        info_add_quality_json(&settings->sides[side], &json);
        json_end_object(&json);
    }
    json_end_object(&json);
}

static struct error *check_limit(const struct diff *diff, double limit)
{
    const int64_t before = profile_total(&diff->paired, VALUE_BEFORE),
                  after = profile_total(&diff->paired, VALUE_AFTER);
    if (limit < 0 || (double)after <= (double)before * (1 + limit / 100) ||
        diff_is_noise(diff, before, after))
        return NULL;
    AUTO_FREE char *totals = diff_totals_text(diff, before, after);
    return error_new("a regression of more than %g%%. %s", limit, totals);
}

static struct error *write_text(struct settings *settings)
{
    const struct text_options *text = &settings->table.text;
    TRY(load_both(settings, text->key == KEY_LINE || text->key == KEY_FILE));
    struct destination destination;
    TRY(destination_open(&destination, settings->reading.output, &settings->reading.paths));
    if (settings->table.json) {
        write_json(settings, &destination.out.buf);
    } else {
        VEC_FOR (line, &settings->quality_lines)
            buf_printf(&destination.out.buf, "%s\n", *line);
        diff_write_text(&settings->diff, text, &destination.out);
    }
    TRY(destination_finish(&destination, NULL));
    return check_limit(&settings->diff, settings->limit);
}

static struct error *write_svg(struct settings *settings)
{
    const struct reading *reading = &settings->reading;
    const char *path = reading->output ? reading->output : "sprof-diff.svg";
    TRY(load_both(settings, false));
    struct destination destination;
    TRY(destination_open(&destination, path, &reading->paths));
    AUTO_FREE char *title =
        diff_totals_text(&settings->diff, profile_total(&settings->diff.paired, VALUE_BEFORE),
                         profile_total(&settings->diff.paired, VALUE_AFTER));
    VEC_SPLICE(&settings->quality_lines, 0, 0, 1);
    settings->quality_lines.items[0] = strtab_keep(&settings->texts, title);
    const struct svg_options options = {&settings->quality_lines, reading->lines,
                                        settings->export.inverted, settings->export.reversed};
    svg_write_diff(&settings->diff, &options, &destination.out);
    TRY(destination_finish(&destination, NULL));
    if (!reading->quiet && !is_standard_output(path))
        say("wrote %s", path);
    return check_limit(&settings->diff, settings->limit);
}

static int compare(struct settings *settings)
{
    if (settings->reading.paths.count != 2)
        return usage_error(
            &diff_command,
            error_new("name two profiles, as in 'sprof diff sprof.data.old sprof.data'"));
    table_finish(&settings->table, settings->reading.lines);
    struct error *error;
    if (settings->export.format == EXPORT_SVG ||
        export_format_of(settings->reading.output, false) == EXPORT_SVG)
        error = write_svg(settings);
    else if (settings->table.wants_text || settings->reading.output ||
             !browse(&settings->browser, &error))
        error = write_text(settings);
    return fail(error, EXIT_FAILURE);
}

static int run(char **arguments)
{
    struct settings settings = {.sink.take = take, .browser.load = load_for_ui, .limit = -1};
    int status;
    if (options_parse(&diff_command, arguments, &settings.sink, &status))
        status = compare(&settings);
    VEC_FREE(&settings.quality_lines);
    strtab_deinit(&settings.texts);
    diff_deinit(&settings.diff);
    profile_deinit(&settings.sides[VALUE_BEFORE]);
    profile_deinit(&settings.sides[VALUE_AFTER]);
    reading_deinit(&settings.reading);
    return status;
}

const struct command_spec diff_command = {
    .name = "diff",
    .summary = "Compare two profiles by time, the largest change first",
    .usage = "[OPTIONS] BEFORE AFTER",
    .groups = (const struct option_group *const[]){&table_options, &limit_options, &svg_option,
                                                   &graph_options, &file_options, &search_options,
                                                   &extent_options, &selection_options, NULL},
    .run = run,
};

#include "cli/commands.h"
#include "cli/options/idle_options.h"
#include "cli/options/table_options.h"
#include "cli/options/values.h"
#include "cli/output/destination.h"
#include "cli/output/messages.h"
#include "cli/show/browse.h"
#include "cli/show/export.h"
#include "format/event/wait_keys.h"
#include "format/profile/values.h"
#include "report/text/json_report.h"
#include "report/text/owner_report.h"
#include "report/text/quality_text.h"

#define DEFAULT_MIN_PERCENT 1.0

enum {
    OPTION_TREE,
    OPTION_MIN_PERCENT,
    OPTION_CALLERS,
    OPTION_CALLEES,
    OPTION_KEYS,
};

static const struct option_group view_options = {
    "Views in text", (const struct option_spec[]){
                         {OPTION_TREE, 0, "tree", NULL, "the call tree"},
                         {OPTION_MIN_PERCENT, 0, "min-percent", "P",
                          "leave smaller calls out of the tree (default: 1)"},
                         {OPTION_CALLERS, 0, "callers", "FUNCTION", "who calls it"},
                         {OPTION_CALLEES, 0, "callees", "FUNCTION", "what it calls"},
                         {OPTION_KEYS, 0, "keys", NULL, "list the keys of the terminal UI"},
                         {0},
                     }};

struct settings {
    struct option_sink sink;
    struct reading reading;
    struct table_settings table;
    struct export_settings export;
    bool lists_keys, has_min_percent;
    /* For the UI. */
    struct browser browser;
    struct profile profile;
    struct quality_text quality;
    text_vec quality_lines;
};

static struct error *take_view_option(struct settings *settings, const struct option *option)
{
    struct text_options *text = &settings->table.text;
    settings->table.wants_text = true;
    settings->has_min_percent |= option->id == OPTION_MIN_PERCENT;
    if (option->id == OPTION_MIN_PERCENT)
        return parse_percent(option->value, 100, &text->min_percent);
    if (option->id == OPTION_CALLERS || option->id == OPTION_CALLEES)
        text->neighbours_of[option->id == OPTION_CALLERS ? CALLERS : CALLEES] = option->value;
    text->tree |= option->id == OPTION_TREE;
    settings->lists_keys |= option->id == OPTION_KEYS;
    return NULL;
}

static struct error *take(struct option_sink *sink, const struct option *option)
{
    struct settings *settings = CONTAINER_OF(sink, struct settings, sink);
    if (option->group == &export_options || option->group == &graph_options)
        return export_take(&settings->export, option);
    if (option->group == &table_options)
        return table_take(&settings->table, option);
    return option->group == &view_options ? take_view_option(settings, option)
                                          : reading_take(&settings->reading, option);
}

static struct error *list_keys(struct settings *settings)
{
    struct destination destination;
    TRY(destination_open(&destination, settings->reading.output, &settings->reading.paths));
    add_key_table(&destination.out.buf);
    return destination_finish(&destination, NULL);
}

static struct error *report_text(struct settings *settings)
{
    struct text_options *text = &settings->table.text;
    const bool has_answers = !text->owner && !settings->table.json && !text->tree;
    TRY(reading_load(
        &settings->reading,
        (struct needs){.lines = key_needs_lines(text->key),
                       .no_threads = !text->owner,
                       .answer_lines = has_answers,
                       .label = text->label,
                       .shows = table_shows(&settings->table) | (has_answers ? SHOWS_OWN_CODE : 0)},
        &settings->profile));
    note_missing_groups(&settings->profile, &settings->profile, text->owner);
    /* Wall time has a column of its own, and would put each parent before its busiest child. */
    const size_t cpu = profile_value_with_role(&settings->profile, VALUE_CPU);
    if (text->owner == GROUP_BY_PROCESS && !settings->reading.value && cpu != NO_VALUE &&
        profile_has_waits(&settings->profile) && !settings->reading.selection.keeps_critical_path)
        settings->profile.default_value = cpu;
    if (text->label && strcmp(text->label, WAIT_KEY) == 0 && !settings->reading.value)
        TRY(choose_value(&settings->profile, "wait"));
    struct destination destination;
    TRY(destination_open(&destination, settings->reading.output, &settings->reading.paths));
    text->value = settings->profile.default_value;
    text->answers = &settings->reading.answers;
    text->is_reversed = text->tree && settings->export.reversed;
    text->is_blamed = settings->reading.selection.blames;
    text->shares_rows = !settings->table.has_rows;
    text->from = settings->reading.selection.from;
    text->to = settings->reading.selection.to;
    if (text->owner) {
        (settings->table.json ? owners_write_json : owners_write_text)(&settings->profile, text,
                                                                       &destination.out);
        return destination_finish(&destination, NULL);
    }
    return destination_finish(&destination,
                              (settings->table.json ? json_write_report : text_write_report)(
                                  &settings->profile, text, &destination.out));
}

static struct error *load_for_ui(struct browser *browser, struct load_progress *progress,
                                 struct app_content *content)
{
    struct settings *settings = CONTAINER_OF(browser, struct settings, browser);
    settings->reading.progress = progress;
    TRY(reading_load(
        &settings->reading,
        (struct needs){
            .lines = true, .times = true, .answer_lines = true, .shows = SHOWN_BY_THE_UI},
        &settings->profile));
    quality_text_init(&settings->quality, &settings->profile);
    quality_text_lines(&settings->quality, &settings->quality_lines);
    *content = (struct app_content){.profile = &settings->profile,
                                    .listing_options = &settings->reading.listing,
                                    .quality_lines = &settings->quality_lines,
                                    .header_lines = settings->quality_lines.count -
                                                    settings->quality.findings.count,
                                    .answers = &settings->reading.answers};
    return NULL;
}

static void warn_of_idle_options(const struct settings *settings)
{
    const struct text_options *text = &settings->table.text;
    if (settings->reading.quiet)
        return;
    export_warn_of_idle_options(&settings->export, text->tree);
    if (settings->has_min_percent && !text->tree)
        say("--min-percent has no effect without --tree");
    if (text->tree && (settings->table.has_rows || text->order != ORDER_SELF))
        say("--top and --sort have no effect on --tree; --min-percent shortens it");
    if (text->order != ORDER_SELF && text->owner)
        say("--sort has no effect on a view that has one cost for each row");
    if (text->tree && settings->export.reversed && settings->table.json)
        say("--reverse has no effect on --json");
}

static int report(struct settings *settings)
{
    const struct text_options *text = &settings->table.text;
    struct error *error = table_finish(&settings->table, &settings->reading);
    if (error)
        return usage_error(&report_command, error);
    if (settings->export.format == EXPORT_NONE && !settings->table.wants_text)
        settings->export.format = export_format_of(settings->reading.output, false);
    if (settings->export.format != EXPORT_NONE && settings->table.wants_text)
        return usage_error(&report_command,
                           error_new("the options of text views do not go with another format"));
    if (text->tree && (text->neighbours_of[CALLERS] || text->neighbours_of[CALLEES]))
        return usage_error(
            &report_command,
            error_new("--tree does not go with --callers or --callees; try --tree --focus"));
    if (text->owner && (text->tree || text->neighbours_of[CALLERS] || text->neighbours_of[CALLEES]))
        return usage_error(&report_command,
                           error_new("--by " OWNER_CHOICES "|" LABEL_CHOICE
                                     " lists no calls; for those, use --group-by"));
    warn_of_idle_options(settings);
    if (settings->lists_keys)
        error = list_keys(settings);
    else if (settings->export.format != EXPORT_NONE)
        error = export_run(&settings->export, &settings->reading);
    else if (settings->table.wants_text || settings->reading.output ||
             !browse(&settings->browser, &error))
        error = report_text(settings);
    warn_of_idle_reading(&settings->reading);
    return fail(error, EXIT_FAILURE);
}

static int run(char **arguments)
{
    struct settings settings = {.sink.take = take,
                                .browser.load = load_for_ui,
                                .table.text.min_percent = DEFAULT_MIN_PERCENT};
    int status;
    if (options_parse(&report_command, arguments, &settings.sink, &status))
        status = report(&settings);
    VEC_FREE(&settings.quality_lines);
    quality_text_deinit(&settings.quality);
    profile_deinit(&settings.profile);
    reading_deinit(&settings.reading);
    return status;
}

const struct command_spec report_command = {
    .name = "report",
    .summary = "Show where the time went: in a terminal UI, or as text",
    .usage = "[OPTIONS] [FILE...]",
    .groups = (const struct option_group *const[]){&table_options, &view_options, &export_options,
                                                   &graph_options, &file_options, &search_options,
                                                   &extent_options, &selection_options,
                                                   &label_option, NULL},
    .run = run,
};

#include "cli/show/comparison.h"

#include "cli/options/idle_options.h"
#include "cli/options/values.h"
#include "cli/output/destination.h"
#include "cli/output/messages.h"
#include "format/profile/values.h"
#include "report/flame/html.h"
#include "report/flame/svg.h"
#include "report/query/owners/owner_costs.h"
#include "report/text/diff_report.h"
#include "report/text/info.h"
#include "report/text/quality_text.h"

#define LARGEST_LIMIT 1e6

const struct option_group limit_options = {
    "For CI",
    (const struct option_spec[]){
        {0, 0, "fail-above", "PERCENT", "exit with 1 if the total grew by more, and beyond noise"},
        {0},
    }};

const struct option_group comparison_formats = {
    "Format",
    (const struct option_spec[]){
        {EXPORT_SVG, 0, "svg", NULL,
         "a flame graph coloured by change (default name: sprof-diff.svg)"},
        {EXPORT_HTML, 0, "html", NULL, "a page with that graph and the table (sprof-diff.html)"},
        {0},
    }};

struct error *comparison_take(struct comparison *settings, const struct option *option)
{
    if (option->group == &table_options || option->group == &table_options_by_name)
        return table_take(&settings->table, option);
    if (option->group == &comparison_formats || option->group == &graph_options)
        return export_take(&settings->export, option);
    if (option->group != &limit_options)
        return reading_take(&settings->reading, option);
    settings->table.wants_text = true;
    return parse_percent(option->value, LARGEST_LIMIT, &settings->limit);
}

static void add_quality_line(struct comparison *settings, size_t side, bool is_first,
                             const char *text)
{
    AUTO_FREE char *line = xasprintf("%-8s%s",
                                     !is_first              ? ""
                                     : side == VALUE_BEFORE ? "Before:"
                                                            : "After:",
                                     text);
    VEC_PUSH(&settings->quality_lines, strtab_keep(&settings->texts, line));
}

static void describe_quality(struct comparison *settings)
{
    struct quality_text texts[2];
    struct quality_shares shares[2];
    for (size_t side = 0; side < 2; side++) {
        quality_shares_init(&shares[side], all_of(&settings->sides[side]));
        quality_text_describe(&texts[side], &shares[side]);
        add_quality_line(settings, side, true, texts[side].overview);
        add_quality_line(settings, side, false, texts[side].shares);
    }
    settings->header_lines = settings->quality_lines.count;
    comparability_init(&settings->comparability, shares);
    VEC_FOR (caveat, &settings->comparability.caveats)
        VEC_PUSH(&settings->quality_lines, *caveat);
    for (size_t side = 0; side < 2; side++) {
        VEC_FOR (finding, &texts[side].findings)
            add_quality_line(settings, side, true, *finding);
        quality_text_deinit(&texts[side]);
        quality_shares_deinit(&shares[side]);
    }
}

static struct error *pair_owners(struct comparison *settings, enum grouping owner)
{
    AUTO_PROFILE struct profile before;
    AUTO_PROFILE struct profile after;
    profile_init(&before, false);
    profile_init(&after, false);
    profile_of_owners(&before, &settings->sides[VALUE_BEFORE], owner, settings->table.text.label);
    profile_of_owners(&after, &settings->sides[VALUE_AFTER], owner, settings->table.text.label);
    return diff_init(&settings->diff, &before, &after);
}

static struct error *load_side(struct comparison *settings, size_t side, struct needs needs)
{
    struct reading one = settings->reading;
    one.selection.groups_by_name = true; /* IDs differ from run to run */
    one.paths = (text_vec){&settings->reading.paths.items[side], 1, 1};
    TRY(reading_load(&one, needs, &settings->sides[side]));
    settings->reading.effects = one.effects;
    return NULL;
}

static struct error *load_both(struct comparison *settings, bool lines, unsigned shows)
{
    const enum grouping owner = settings->table.text.owner;
    for (size_t side = 0; side < 2; side++) {
        const struct needs needs = {.lines = lines,
                                    .no_threads = !owner,
                                    .label = settings->table.text.label,
                                    .shows = shows};
        TRY(load_side(settings, side, needs));
        settings->sides[side].own_code = &settings->reading.own_code;
        note_missing_groups(&settings->sides[side], &settings->sides[side], owner);
    }
    describe_quality(settings);
    for (size_t side = 0; side < 2; side++)
        if (profile_value_scale(&settings->sides[!side], settings->sides[!side].default_value) > 1)
            profile_refine_value(&settings->sides[side], settings->sides[side].default_value);
    if (owner)
        return pair_owners(settings, owner);
    return diff_init(&settings->diff, &settings->sides[VALUE_BEFORE],
                     &settings->sides[VALUE_AFTER]);
}

static struct error *load_for_ui(struct browser *browser, struct load_progress *progress,
                                 struct app_content *content)
{
    struct comparison *settings = CONTAINER_OF(browser, struct comparison, browser);
    settings->reading.progress = progress;
    settings->reading.listing.search = &settings->reading.search;
    TRY(load_both(settings, true, SHOWN_BY_THE_UI));
    *content = (struct app_content){&settings->diff.paired,     &settings->diff,
                                    &settings->reading.listing, &settings->quality_lines,
                                    settings->header_lines,     NULL};
    return NULL;
}

static void write_json(const struct comparison *settings, struct buf *out)
{
    struct json json = {.out = out, .indented = true};
    json_begin_object(&json, NULL);
    diff_add_json(&settings->diff, &settings->table.text, &json);
    for (size_t side = 0; side < 2; side++) {
        json_begin_object(&json, side == VALUE_BEFORE ? "before" : "after");
        info_add_quality_json(&settings->sides[side], &json);
        json_end_object(&json);
    }
    if (settings->comparability.caveats.count) {
        json_begin_array(&json, "caveats");
        VEC_FOR (caveat, &settings->comparability.caveats)
            json_string(&json, NULL, *caveat);
        json_end_array(&json);
    }
    json_end_object(&json);
}

static struct error *check_growth(const struct comparison *settings, int64_t before, int64_t after,
                                  const char *where)
{
    if ((double)after <= (double)before * (1 + settings->limit / 100) ||
        diff_total_is_noise(&settings->diff, before, after))
        return NULL;
    AUTO_FREE char *totals = diff_totals_text(&settings->diff, before, after);
    return error_new("a regression of more than %g%%%s. %s", settings->limit, where, totals);
}

static int64_t mean_cpu_time(const struct profile *profile)
{
    return (int64_t)(profile->quality.figures[QUALITY_CPU_TIME] / profile_run_count(profile));
}

static struct error *check_limit(const struct comparison *settings)
{
    if (settings->limit < 0)
        return NULL;
    const struct profile *sides = settings->sides;
    const int64_t before = profile_total(&settings->diff.paired, VALUE_BEFORE),
                  after = profile_total(&settings->diff.paired, VALUE_AFTER);
    const bool is_whole = !reading_drops_samples(&settings->reading);
    if (!is_whole && !before && !after)
        return error_new("the selection keeps nothing of either profile, so nothing was checked");
    const struct comparability *comparability = &settings->comparability;
    if (comparability->obstacle)
        return error_new("the totals cannot be compared, so nothing was checked. %s",
                         comparability->obstacle);
    if (comparability->has_even_samples)
        TRY(check_growth(settings, before, after, ""));
    if (!comparability->needs_cpu_time || (!is_whole && comparability->has_even_samples))
        return NULL;
    return check_growth(settings, mean_cpu_time(&sides[VALUE_BEFORE]),
                        mean_cpu_time(&sides[VALUE_AFTER]),
                        ", with the CPU time that was not sampled");
}

static struct error *write_text(struct comparison *settings)
{
    const struct text_options *text = &settings->table.text;
    TRY(load_both(settings, key_needs_lines(text->key), table_shows(&settings->table)));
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
    return check_limit(settings);
}

static struct error *write_graph(struct comparison *settings, bool is_page)
{
    const struct reading *reading = &settings->reading;
    const char *path = reading->output ? reading->output
                       : is_page       ? "sprof-diff.html"
                                       : "sprof-diff.svg";
    TRY(load_both(settings, false, SHOWN_BY_GRAPHS));
    struct destination destination;
    TRY(destination_open(&destination, path, &reading->paths));
    AUTO_FREE char *title =
        diff_totals_text(&settings->diff, profile_total(&settings->diff.paired, VALUE_BEFORE),
                         profile_total(&settings->diff.paired, VALUE_AFTER));
    VEC_SPLICE(&settings->quality_lines, 0, 0, 1);
    settings->quality_lines.items[0] = strtab_keep(&settings->texts, title);
    const struct svg_options options = {&settings->quality_lines, reading->lines,
                                        settings->export.inverted, settings->export.reversed};
    if (is_page)
        html_write(&settings->diff.paired,
                   &(struct html_options){.header = options.header,
                                          .with_lines = reading->lines,
                                          .diff = &settings->diff},
                   &destination.out);
    else
        svg_write_diff(&settings->diff, &options, &destination.out);
    TRY(destination_finish(&destination, NULL));
    if (!reading->quiet && !is_standard_output(path))
        say("wrote %s", path);
    return check_limit(settings);
}

void comparison_init(struct comparison *settings)
{
    *settings = (struct comparison){.browser.load = load_for_ui, .limit = -1};
}

void comparison_deinit(struct comparison *settings)
{
    VEC_FREE(&settings->quality_lines);
    comparability_deinit(&settings->comparability);
    strtab_deinit(&settings->texts);
    diff_deinit(&settings->diff);
    profile_deinit(&settings->sides[VALUE_BEFORE]);
    profile_deinit(&settings->sides[VALUE_AFTER]);
    reading_deinit(&settings->reading);
}

struct error *comparison_finish(struct comparison *settings)
{
    enum export_format *format = &settings->export.format;
    *format = *format ? *format : export_format_of(settings->reading.output, false);
    if (*format != EXPORT_NONE && *format != EXPORT_SVG && *format != EXPORT_HTML)
        return error_new("a comparison is written as text, .json, .svg or .html, not as %s",
                         settings->reading.output);
    if (!settings->reading.quiet)
        export_warn_of_idle_options(&settings->export, false);
    const struct table_settings *table = &settings->table;
    if (!settings->reading.quiet && *format != EXPORT_NONE &&
        (table->has_format || table->has_rows || table->text.order != ORDER_SELF ||
         (table->has_key && !table->text.owner)))
        say("the options of text have no effect on --svg and --html");
    return table_finish(&settings->table, &settings->reading);
}

struct error *comparison_show(struct comparison *settings)
{
    struct error *error = NULL;
    if (settings->export.format != EXPORT_NONE)
        error = write_graph(settings, settings->export.format == EXPORT_HTML);
    else if (settings->table.wants_text || settings->reading.output ||
             !browse(&settings->browser, &error))
        error = write_text(settings);
    warn_of_idle_reading(&settings->reading);
    return error;
}

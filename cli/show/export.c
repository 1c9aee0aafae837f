#include "cli/show/export.h"

#include <unistd.h>

#include "cli/output/destination.h"
#include "cli/output/messages.h"
#include "format/exchange/firefox.h"
#include "format/exchange/pprof.h"
#include "format/exchange/speedscope.h"
#include "format/profile/packed.h"
#include "report/flame/html.h"
#include "report/flame/svg.h"
#include "report/text/folded.h"
#include "report/text/quality_text.h"

enum {
    OPTION_INVERTED,
    OPTION_REVERSE,
};

const struct option_group export_options = {
    "Formats",
    (const struct option_spec[]){
        {EXPORT_FOLDED, 0, "folded", NULL, "one line for each stack, for flame graphs and scripts"},
        {EXPORT_SVG, 0, "svg", NULL, "a flame graph (default name: sprof.svg)"},
        {EXPORT_HTML, 0, "html", NULL,
         "a page with a timeline, flame graph and tables (sprof.html)"},
        {EXPORT_FIREFOX, 0, "firefox", NULL, "for the Firefox Profiler (sprof.firefox.json)"},
        {EXPORT_SPEEDSCOPE, 0, "speedscope", NULL, "for speedscope (sprof.speedscope.json)"},
        {EXPORT_PPROF, 0, "pprof", NULL, "for 'go tool pprof' (sprof.pb.gz)"},
        {EXPORT_PACKED, 0, "packed", NULL, "for sprof on any machine (sprof.packed)"},
        {0},
    }};

const struct option_group graph_options = {
    "With --svg, or the second with --tree",
    (const struct option_spec[]){
        {OPTION_INVERTED, 0, "inverted", NULL, "hang the graph from the top"},
        {OPTION_REVERSE, 0, "reverse", NULL, "merge stacks from their innermost function outwards"},
        {0},
    }};

struct export_job {
    const struct export_settings *settings;
    const struct profile *profile;
    bool with_lines;
    text_vec header; /* a title, then the quality */
    struct output *out;
};

static void write_folded(const struct export_job *job)
{
    folded_write(job->profile, job->profile->default_value, job->with_lines, job->out);
}

static void write_pprof(const struct export_job *job)
{
    pprof_write(job->profile, &job->header, job->out);
}

static void write_packed(const struct export_job *job)
{
    packed_write(job->profile, PACKED_SMALL, job->out);
}

static void write_svg(const struct export_job *job)
{
    const struct svg_options options = {&job->header, job->with_lines, job->settings->inverted,
                                        job->settings->reversed};
    svg_write(job->profile, &options, job->out);
}

static void write_html(const struct export_job *job)
{
    const struct html_options options = {&job->header, job->settings->answers, job->with_lines,
                                         job->settings->listing, NULL};
    html_write(job->profile, &options, job->out);
}

static void write_firefox(const struct export_job *job)
{
    firefox_write(job->profile, &job->header, job->out);
}

static void write_speedscope(const struct export_job *job)
{
    speedscope_write(job->profile, job->header.items[0], job->with_lines, job->out);
}

static const struct exporter {
    void (*write)(const struct export_job *job);
    const char *usual_path; /* NULL for text, which goes to standard output */
    struct needs needs;
    const char *extensions[4];
} exporters[] = {
    [EXPORT_FOLDED] = {write_folded,
                       NULL,
                       {.no_threads = true, .shows = SHOWS_GROUPS | SHOWS_BY_LINE},
                       {".folded", ".collapsed"}},
    [EXPORT_PPROF] = {write_pprof,
                      "sprof.pb.gz",
                      {.lines = true, .shows = SHOWS_GROUPS},
                      {".pb.gz", ".pprof"}},
    [EXPORT_PACKED] = {write_packed,
                       "sprof.packed",
                       {.lines = true, .times = true, .all_frames = true, .shows = SHOWS_GROUPS},
                       {".packed"}},
    [EXPORT_SVG] = {write_svg,
                    "sprof.svg",
                    {.no_threads = true, .shows = SHOWN_BY_GRAPHS},
                    {".svg"}},
    [EXPORT_HTML] = {write_html,
                     "sprof.html",
                     {.lines = true,
                      .times = true,
                      .answer_lines = true,
                      .shows = SHOWN_BY_GRAPHS | SHOWS_SOURCE},
                     {".html", ".htm"}},
    [EXPORT_FIREFOX] = {write_firefox,
                        "sprof.firefox.json",
                        {.lines = true, .times = true, .shows = SHOWS_GROUPS},
                        {".firefox.json"}},
    [EXPORT_SPEEDSCOPE] = {write_speedscope,
                           "sprof.speedscope.json",
                           {.lines = true, .times = true, .shows = SHOWS_GROUPS | SHOWS_BY_LINE},
                           {".speedscope.json", ".speedscope"}},
};

struct error *export_take(struct export_settings *settings, const struct option *option)
{
    if (option->group == &graph_options) {
        *(option->id == OPTION_INVERTED ? &settings->inverted : &settings->reversed) = true;
        return NULL;
    }
    if (settings->format != EXPORT_NONE && settings->format != (enum export_format)option->id)
        return error_new("only one format can be written at a time");
    settings->format = option->id;
    return NULL;
}

void export_warn_of_idle_options(const struct export_settings *settings, bool is_tree)
{
    if (settings->inverted && settings->format != EXPORT_SVG)
        say("--inverted has no effect without --svg");
    if (settings->reversed && settings->format != EXPORT_SVG && !is_tree)
        say("--reverse has no effect without --svg or --tree");
}

static bool has_extension(const char *path, const char *extension)
{
    return strlen(path) >= strlen(extension) &&
           strcasecmp(path + strlen(path) - strlen(extension), extension) == 0;
}

enum export_format export_format_of(const char *path, bool loosely)
{
    for (enum export_format format = EXPORT_FOLDED; path && format < EXPORT_FORMAT_COUNT; format++)
        for (const char *const *extension = exporters[format].extensions; *extension; extension++)
            if (has_extension(path, *extension))
                return format;
    if (!path || !loosely)
        return EXPORT_NONE;
    return has_extension(path, ".json")  ? EXPORT_FIREFOX
           : has_extension(path, ".txt") ? EXPORT_FOLDED
                                         : EXPORT_NONE;
}

struct needs export_needs(enum export_format format)
{
    return exporters[format].needs;
}

void export_write(const struct export_settings *settings, const struct profile *profile,
                  bool with_lines, struct output *out)
{
    AUTO_QUALITY_TEXT struct quality_text quality;
    quality_text_init(&quality, profile);
    struct export_job job = {
        .settings = settings, .profile = profile, .with_lines = with_lines, .out = out};
    if (!quality.title[0] && settings->format != EXPORT_PPROF)
        VEC_PUSH(&job.header, "Profile");
    quality_text_lines(&quality, &job.header);
    exporters[settings->format].write(&job);
    VEC_FREE(&job.header);
}

/* The output is for a program, so the quality header goes to the person. */
static void say_quality(const struct profile *profile)
{
    AUTO_QUALITY_TEXT struct quality_text quality;
    AUTO_VEC text_vec lines = {0};
    quality_text_init(&quality, profile);
    quality_text_lines(&quality, &lines);
    VEC_FOR (line, &lines)
        if (*line != quality.title)
            say("%s", *line);
}

struct error *export_run(const struct export_settings *settings, struct reading *reading)
{
    const struct exporter *exporter = &exporters[settings->format];
    const char *path = reading->output ? reading->output : exporter->usual_path;
    if (exporter->usual_path && is_standard_output(path) && isatty(STDOUT_FILENO))
        return error_new("this format is not for a terminal: redirect it, or name a file with -o");
    AUTO_PROFILE struct profile profile;
    TRY(reading_load(reading, exporter->needs, &profile));
    struct destination destination;
    TRY(destination_open(&destination, path, &reading->paths));
    struct export_settings with_answers = *settings;
    with_answers.answers = &reading->answers;
    with_answers.listing = &reading->listing;
    export_write(&with_answers, &profile, reading->lines, &destination.out);
    TRY(destination_finish(&destination, NULL));
    if (!reading->quiet && !destination.out.write_error) {
        say_quality(&profile);
        if (!is_standard_output(path))
            say("wrote %s", path);
    }
    return NULL;
}

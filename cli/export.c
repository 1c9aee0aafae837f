#include "cli/export.h"

#include <unistd.h>

#include "cli/destination.h"
#include "cli/messages.h"
#include "format/packed.h"
#include "format/pprof.h"
#include "report/folded.h"
#include "report/quality_text.h"

const struct option_group export_options = {
    "Formats",
    (const struct option_spec[]){
        {EXPORT_FOLDED, 0, "folded", NULL, "one line for each stack, for flame graphs and scripts"},
        {EXPORT_PPROF, 0, "pprof", NULL, "for 'go tool pprof' (default name: sprof.pb.gz)"},
        {EXPORT_PACKED, 0, "packed", NULL, "for sprof on any machine (default name: sprof.packed)"},
        {0},
    }};

struct export_job {
    const struct profile *profile;
    const struct reading *reading;
    text_vec quality_lines;
    struct output *out;
};

static void write_folded(const struct export_job *job)
{
    folded_write(job->profile, job->profile->default_value, job->reading->lines, job->out);
}

static void write_pprof(const struct export_job *job)
{
    pprof_encode(job->profile, &job->quality_lines, &job->out->buf);
}

static void write_packed(const struct export_job *job)
{
    packed_write(job->profile, job->out);
}

static const struct exporter {
    void (*write)(const struct export_job *job);
    const char *usual_path; /* NULL for text, which goes to standard output */
    struct needs needs;
} exporters[] = {
    [EXPORT_FOLDED] = {write_folded, NULL, {0}},
    [EXPORT_PPROF] = {write_pprof, "sprof.pb.gz", {.lines = true}},
    [EXPORT_PACKED] = {write_packed,
                       "sprof.packed",
                       {.lines = true, .times = true, .all_frames = true}},
};

struct error *export_choose(enum export_format *format, const struct option *option)
{
    if (*format != EXPORT_NONE && *format != (enum export_format)option->id)
        return error_new("only one format can be written at a time");
    *format = option->id;
    return NULL;
}

struct error *export_run(enum export_format format, struct reading *reading)
{
    const struct exporter *exporter = &exporters[format];
    const char *path = reading->output ? reading->output : exporter->usual_path;
    if (exporter->usual_path && is_standard_output(path) && isatty(STDOUT_FILENO))
        return error_new("this format is not for a terminal: redirect it, or name a file with -o");
    AUTO_PROFILE struct profile profile;
    TRY(reading_load(reading, exporter->needs, &profile));
    struct destination destination;
    TRY(destination_open(&destination, path, &reading->paths));

    /* The output is for a program, so the quality header goes to the person. */
    AUTO_QUALITY_TEXT struct quality_text quality;
    quality_text_init(&quality, &profile);
    struct export_job job = {.profile = &profile, .reading = reading, .out = &destination.out};
    quality_text_lines(&quality, &job.quality_lines);
    exporter->write(&job);
    struct error *error = destination_finish(&destination, NULL);
    if (!error && !reading->quiet && !destination.out.write_error) {
        VEC_FOR (line, &job.quality_lines)
            if (*line != quality.title)
                say("%s", *line);
        if (!is_standard_output(path))
            say("wrote %s", path);
    }
    VEC_FREE(&job.quality_lines);
    return error;
}

/* The formats that other tools read. */
#pragma once

#include "cli/options/reading.h"
#include "format/base/output.h"

enum export_format {
    EXPORT_NONE,
    EXPORT_FOLDED,
    EXPORT_PPROF,
    EXPORT_PACKED,
    EXPORT_SVG,
    EXPORT_HTML,
    EXPORT_FIREFOX,
    EXPORT_SPEEDSCOPE,
    EXPORT_FORMAT_COUNT,
};

/* A zeroed one has the defaults. */
struct export_settings {
    enum export_format format;
    bool inverted, reversed;
    const struct answer_lines *answers;    /* or NULL */
    const struct listing_options *listing; /* likewise */
};

extern const struct option_group export_options, graph_options;

/* Takes an option of either group. */
MUST_CHECK struct error *export_take(struct export_settings *settings, const struct option *option);

/* Call it once the format is settled. */
void export_warn_of_idle_options(const struct export_settings *settings, bool is_tree);

/* The format that a name's extension stands for. `loosely` takes .json and .txt too. */
enum export_format export_format_of(const char *path, bool loosely);

/* Loads the profile and writes it. */
MUST_CHECK struct error *export_run(const struct export_settings *settings,
                                    struct reading *reading);

/* Its two halves: what the profile needs to be loaded with, and writing one that has been. */
struct needs export_needs(enum export_format format);
void export_write(const struct export_settings *settings, const struct profile *profile,
                  bool with_lines, struct output *out);

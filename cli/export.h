/* The formats that other tools read. */
#pragma once

#include "cli/reading.h"

enum export_format {
    EXPORT_NONE,
    EXPORT_FOLDED,
    EXPORT_PPROF,
    EXPORT_PACKED,
};

/* Each option's ID is its format. */
extern const struct option_group export_options;

/* Sets `*format` from an option of that group, unless another is set. */
MUST_CHECK struct error *export_choose(enum export_format *format, const struct option *option);

/* Loads the profile and writes it. */
MUST_CHECK struct error *export_run(enum export_format format, struct reading *reading);

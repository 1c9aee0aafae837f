/* A line on the terminal that shows how a slow load is going, and is gone afterwards. */
#pragma once

#include "report/load/load.h"

struct progress_line;

/* NULL if standard error is no terminal. */
struct progress_line *progress_line_start(const struct load_progress *progress);
void progress_line_stop(struct progress_line *line);

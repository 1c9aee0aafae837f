/* Regular expressions from the user: POSIX extended, plus the Go forms that pprof's users type. */
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "format/base/buf.h"
#include "format/base/error.h"

struct pattern {
    bool is_set;
    regex_t regex;
};

/* NULL gives a pattern that is not set. On failure there is nothing to free. */
MUST_CHECK struct error *pattern_init(struct pattern *pattern, const char *text);
void pattern_deinit(struct pattern *pattern);

/* Whether it is found anywhere in the text. One that is not set never is. */
bool pattern_matches(const struct pattern *pattern, const char *text);

/* Appends a pattern that matches just this text. */
void pattern_add_literal(struct buf *out, const char *text);

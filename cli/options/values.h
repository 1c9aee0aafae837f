/* The values of options. Errors say what would have been right. */
#pragma once

#include "format/base/error.h"
#include "format/base/vec.h"
#include "report/query/time_range.h"

MUST_CHECK struct error *parse_count(const char *text, uint64_t low, uint64_t high,
                                     uint64_t *count);
MUST_CHECK struct error *parse_percent(const char *text, double highest, double *percent);

/* "2s", "500ms", "1m30s", or bare seconds; in nanoseconds. */
MUST_CHECK struct error *parse_duration(const char *text, uint64_t *duration);

/*
 * "FROM,TO". Each is a duration from the start, "-5m" for so long ago, "03:00", "2026-01-31
 * 03:00:15", or left out.
 */
MUST_CHECK struct error *parse_time_range(const char *text, struct time_range *range);

/* "100M", "2GiB", "500kB", or bare bytes. */
MUST_CHECK struct error *parse_size(const char *text, uint64_t *size);

/* Appends the IDs of "12,34". */
MUST_CHECK struct error *parse_ids(const char *text, u32_vec *ids);

/* `choices` is as in "dwarf|fp"; `index` is the position of the one given. */
MUST_CHECK struct error *parse_choice(const char *text, const char *choices, unsigned *index);

MUST_CHECK struct error *check_directory(const char *path);

/* Numbers made easy to read. */
#pragma once

#include "format/base/buf.h"

/* Appends `value / scale` exactly, where the scale is a power of ten: "12", "-0.25". */
void text_add_decimal(struct buf *out, int64_t value, int64_t scale);

/* Returned by value, so that `format_size(n).text` can be an argument. */
struct short_text {
    char text[32];
};

struct short_text format_count(uint64_t count);            /* 12,345 */
struct short_text format_duration(uint64_t nanoseconds);   /* 1.25 s */
struct short_text format_size(uint64_t bytes);             /* 3.4 MB */
struct short_text format_share(double part, double whole); /* 12.5%, and never 0% for something */

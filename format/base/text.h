/* Text from elsewhere, made safe to show, and numbers made easy to read. */
#pragma once

#include <stdbool.h>

#include "format/base/buf.h"

#define REPLACEMENT_CHARACTER 0xfffdU

/* Consumes one character of a non-empty string. An invalid byte gives the replacement. */
uint32_t utf8_next(const char **text);
void utf8_add(struct buf *out, uint32_t character);

/* Whether a terminal would act on the character, or reorder text around it. */
bool is_control_character(uint32_t character);

/* Appends `text` as valid UTF-8. */
void text_add_valid(struct buf *out, const char *text);

/* The same, with each control character written as an escape such as \x1b. */
void text_add_printable(struct buf *out, const char *text);

/* Appends `value / scale` exactly, where the scale is a power of ten: "12", "-0.25". */
void text_add_decimal(struct buf *out, int64_t value, int64_t scale);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Whether `text` is one of the `count` strings of `list`. */
bool text_is_among(const char *text, const char *const *list, size_t count);

/* How many bytes of `text` go on a line of `width`, breaking after a space if there is one. */
size_t text_wrap_length(const char *text, size_t width);

/* The part of a path after its last slash. */
const char *path_base(const char *path);

/* The part before it, for the caller to free: "." if there is none. */
char *path_directory(const char *path);

/* Returned by value, so that `format_size(n).text` can be an argument. */
struct short_text {
    char text[32];
};

struct short_text format_count(uint64_t count);            /* 12,345 */
struct short_text format_duration(uint64_t nanoseconds);   /* 1.25 s */
struct short_text format_size(uint64_t bytes);             /* 3.4 MB */
struct short_text format_share(double part, double whole); /* 12.5%, and never 0% for something */

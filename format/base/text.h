/* Text from elsewhere: comparing it, and making it safe to show. */
#pragma once

#include <stdbool.h>

#include "format/base/buf.h"
#include "format/base/cursor.h"

#define REPLACEMENT_CHARACTER 0xfffdU

/* Consumes one character of a non-empty string. An invalid byte gives the replacement. */
uint32_t utf8_next(const char **text);
void utf8_add(struct buf *out, uint32_t character);

/* Appends text in Latin-1, with a `width` of 1, or in UTF-16, with 2. */
void text_add_units(struct buf *out, struct cursor units, size_t width);

/* Whether a terminal would act on the character, or reorder text around it. */
bool is_control_character(uint32_t character);

/* Appends `text` as valid UTF-8. */
void text_add_valid(struct buf *out, const char *text);

/* The same, with each control character written as an escape such as \x1b. */
void text_add_printable(struct buf *out, const char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* `prefixes` ends in NULL, or is NULL. */
bool text_starts_with_any(const char *text, const char *const *prefixes);

/* Whether `text` is one of the `count` strings of `list`. */
bool text_is_among(const char *text, const char *const *list, size_t count);

/* How many bytes of `text` go on a line of `width`, breaking after a space if there is one. */
size_t text_wrap_length(const char *text, size_t width);

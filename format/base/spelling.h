/* Finds what a mistyped word was meant to be. */
#pragma once

#include <stddef.h>

struct spelling {
    const char *typed;
    const char *best; /* NULL while nothing is close */
    size_t distance;
};

struct spelling spelling_begin(const char *typed);
void spelling_consider(struct spelling *spelling, const char *candidate);

/* How many edits apart two words are, ignoring case, up to `limit`. A swap is one edit. */
size_t edit_distance(const char *a, const char *b, size_t limit);

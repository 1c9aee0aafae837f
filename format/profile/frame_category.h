/* The kinds of frame that graphs tell apart by colour. */
#pragma once

#include "format/profile/profile.h"

enum frame_category {
    CATEGORY_OTHER,
    CATEGORY_NATIVE,
    CATEGORY_SCRIPT,
    CATEGORY_JIT,
    CATEGORY_KERNEL,
    CATEGORY_WAITING,
    CATEGORY_UNNAMED,
    CATEGORY_OWN, /* only flame graphs tell it from its kind */
    CATEGORY_COUNT,
};

extern const struct category_style {
    const char *name;
    uint32_t colour;            /* 0xRRGGBB */
    const char *firefox_colour; /* one of the few that it knows */
} frame_categories[CATEGORY_COUNT];

enum frame_category frame_category_of(const struct profile *profile, uint32_t function);

/* The category's colour in a shade that follows from the name, so that neighbours differ. */
uint32_t frame_colour(enum frame_category category, const char *name);

/* The labels that a program gives its own work. They are attributes of text, under its own keys. */
#pragma once

#include <stdbool.h>

#include "format/event/attribute.h"

#define OTHER_LABEL_VALUE "[other]"
#define LATE_LABELS_KEY "late_labels" /* 1: they were not read in time, and are left out */

/* Whether sprof has a meaning of its own for the key. */
bool is_reserved_key(const char *key);

static inline bool is_label(enum attribute_type type, const char *key)
{
    return type == ATTRIBUTE_TEXT && !is_reserved_key(key);
}

/* Makes the list the set without its labels, and with the mark that says so. `set` may be NULL. */
void mark_labels_late(struct attribute_list *list, const struct attribute_set *set);

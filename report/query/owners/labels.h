/* Samples' attributes as groups: a program's labels, or a tracepoint's fields. */
#pragma once

#include "format/base/error.h"
#include "format/profile/profile.h"

/* "KEY=VALUE" or "[no KEY]" for a set of attributes. For the caller to free. */
char *label_title(const struct profile *profile, uint32_t set, const char *key);

/* Fails if there are samples and none has the key. The error lists the keys that they have. */
MUST_CHECK struct error *label_check(const struct profile *profile, const char *key);

/* A choice is KEY=VALUE, or KEY= for the samples that lack the key. */
MUST_CHECK struct error *label_choice_check(const char *choice);

/* Fails if no sample has it, and lists what there is. */
MUST_CHECK struct error *label_choice_find(const struct profile *profile, const char *choice);

/* Whether the set meets, for each key among the choices, one of those with that key. */
bool labels_choose(const struct profile *profile, uint32_t set, const text_vec *choices);

/* A choice that some sample meets, or "". For the caller to free. */
char *label_example(const struct profile *profile);

/* Of the samples whose labels were not read in time. */
int64_t late_labels_total(const struct profile *profile, size_t value);

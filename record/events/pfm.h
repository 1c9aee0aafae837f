/* The events of this machine's CPU, by the names that libpfm4 has for them. */
#pragma once

#include "record/events/event_spec.h"

/* Why there are none, or NULL. */
const char *pfm_obstacle(void);

/* It takes perf's "a.b" for "A:B" too. False if there is no such event. */
bool pfm_find(const char *name, struct event_code *code);

void pfm_list(struct strtab *names);

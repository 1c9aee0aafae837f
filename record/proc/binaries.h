/* Identifies the files that targets map, while they can still be reached. Any thread may call. */
#pragma once

#include "format/event/event.h"

struct binaries;

struct binaries *binaries_create(void);
void binaries_destroy(struct binaries *binaries);

/*
 * Completes an EVENT_MAP as the kernel gave it: fills in its identity, and puts its path in the
 * form that recordings use. The new path lives as long as `binaries`.
 */
void binaries_identify(struct binaries *binaries, struct event *mapping);

/* A descriptor of an identified file, opened while it was mapped, or -1. The caller closes it. */
int binaries_take_file(struct binaries *binaries, const struct file_identity *identity);

/* The same, but the file stays there to be taken. */
int binaries_copy_file(struct binaries *binaries, const struct file_identity *identity);

/* Puts the names of the kernel functions that samples hit into the recording. */
#pragma once

#include "format/event/event.h"

struct kernel_names;

struct kernel_names *kernel_names_create(void);
void kernel_names_destroy(struct kernel_names *names);

void kernel_names_want(struct kernel_names *names, const struct address_chain *chain);

/* Sends the symbols not yet sent. The list loads in the background: `wait` waits for it. */
MUST_CHECK struct error *kernel_names_send(struct kernel_names *names, uint64_t time, bool wait,
                                           struct event_sink *sink);

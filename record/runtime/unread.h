/* What to say of a runtime whose frames cannot be read. */
#pragma once

#include "record/runtime/runtimes.h"

/*
 * Its untold reason as a line, for the caller to free. NULL until a sample shows it running, since
 * one that never runs has no frames to miss.
 */
char *explain_unread(struct loaded_runtime *loaded, const struct event *event);

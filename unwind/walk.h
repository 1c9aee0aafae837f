/* The walk from a sample's registers to its root: a pure function of the sample and the code. */
#pragma once

#include "format/event/event.h"
#include "unwind/walk_result.h"

/* The sample must have registers. */
void walk_stack(const struct arch *arch, const struct sample_event *sample, struct code_map *code,
                struct walk *walk);

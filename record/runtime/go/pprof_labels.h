/* The labels that runtime/pprof gives a goroutine. */
#pragma once

#include "record/runtime/script_walk.h"

/* In every version, the pointer to them lies within so many bytes of a goroutine's record. */
#define GO_LABELS_REACH 368

/* Appends them to the walk's. It adds none for a version that it does not know. */
void go_read_labels(struct script_walk *walk, uint64_t goroutine);

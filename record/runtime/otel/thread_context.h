/* Reads the labels that a thread publishes in OpenTelemetry's thread context (OTEP 4947). */
#pragma once

#include "record/runtime/runtime_ops.h"

extern const struct runtime_ops otel_ops;

/* Appends a record's attributes to the walk's labels. False if some keys' numbers are unknown. */
bool otel_add_attributes(struct script_walk *walk, struct cursor attributes, struct cursor keys);

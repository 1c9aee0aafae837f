/* Reads the names of labels' keys from OpenTelemetry's process context (OTEP 4719). */
#pragma once

#include "format/base/buf.h"
#include "format/base/cursor.h"

/*
 * Replaces `keys` with each name in turn and its NUL, unless the context cannot be read whole.
 * `mapping` is where that lies, or 0 if it is to be looked for.
 */
void otel_read_keys(uint32_t tid, uint64_t *mapping, struct buf *keys);

/* Appends those of a context's payload. */
void otel_parse_keys(struct cursor payload, struct buf *keys);

/* OpenTelemetry's thread context (OTEP 4947) and process context (OTEP 4719), as they lie in
 * memory. */
#pragma once

#include <stdint.h>

#define OTEL_MAX_KEYS 256
#define OTEL_ADVISED_RECORD_SIZE 640

/* Each attribute follows as its key's number, its length and its bytes. */
struct otel_record_head {
    uint8_t trace_id[16], span_id[8];
    uint8_t valid, trace_flags;
    uint16_t attributes_size;
};

#define OTEL_CONTEXT_NAME "OTEL_CTX"
#define OTEL_CONTEXT_VERSION 2
#define OTEL_KEY_MAP "threadlocal.attribute_key_map"

struct otel_context_header {
    char signature[8];
    uint32_t version, payload_size;
    uint64_t published_at; /* 0 while it changes */
    uint64_t payload;
};

/* The fields of the payload's protocol buffers. */
enum {
    OTEL_CONTEXT_ATTRIBUTE = 2,
    OTEL_PAIR_KEY = 1,
    OTEL_PAIR_VALUE = 2,
    OTEL_ANY_TEXT = 1,
    OTEL_ANY_ARRAY = 5,
    OTEL_ARRAY_ITEM = 1,
};

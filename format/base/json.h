/* A streaming JSON writer. `key` is the member's name inside an object, and NULL elsewhere. */
#pragma once

#include <stdbool.h>

#include "format/base/buf.h"

struct json {
    struct buf *out;
    bool indented;
    unsigned depth;
    bool after_value;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* Invalid UTF-8 is repaired, and the result is also safe on a terminal and inside HTML. */
void json_string(struct json *json, const char *key, const char *text);
void json_integer(struct json *json, const char *key, int64_t value);
/* `value / scale` exactly, where the scale is a power of ten. */
void json_scaled(struct json *json, const char *key, int64_t value, int64_t scale);
void json_number(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);

/* `text` is JSON already. */
void json_literal(struct json *json, const char *key, const char *text);

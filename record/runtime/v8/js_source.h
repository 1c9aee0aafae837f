/* What a script's text tells that V8 does not keep: where its lines begin, and its classes. */
#pragma once

#include "format/base/buf.h"
#include "format/base/cursor.h"

/* Positions count characters, which are `width` bytes each. */
struct js_text {
    const uint8_t *bytes;
    size_t length, width;
};

struct js_method {
    uint64_t position;                  /* of the parenthesis that opens its parameters */
    uint32_t class_start, class_length; /* of its class's name */
};
typedef VEC(struct js_method) js_method_vec;

/* Appends the position of each line after the first. */
void js_find_lines(struct js_text text, u32_vec *starts);

/* Appends them in order. It finds none if it loses its way, as when brackets do not match. */
void js_find_methods(struct js_text text, js_method_vec *methods);

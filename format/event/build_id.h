/* The ID that a linker gives to a binary. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_BUILD_ID_SIZE 64

struct build_id {
    uint8_t size; /* 0 if there is none */
    uint8_t bytes[MAX_BUILD_ID_SIZE];
};

struct build_id_text {
    char text[2 * MAX_BUILD_ID_SIZE + 1];
};

/* An ID that is too long counts as none. */
struct build_id build_id_from(const uint8_t *bytes, size_t size);
struct build_id build_id_from_hex(const char *hex);
bool build_id_equal(const struct build_id *a, const struct build_id *b);
struct build_id_text build_id_hex(const struct build_id *id);

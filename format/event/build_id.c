#include "format/event/build_id.h"

#include <stdlib.h>
#include <string.h>

struct build_id build_id_from(const uint8_t *bytes, size_t size)
{
    struct build_id id = {0};
    if (size > 0 && size <= MAX_BUILD_ID_SIZE) {
        id.size = (uint8_t)size;
        memcpy(id.bytes, bytes, size);
    }
    return id;
}

struct build_id build_id_from_hex(const char *hex)
{
    struct build_id id = {0};
    for (; id.size < MAX_BUILD_ID_SIZE && hex[0] && hex[1]; hex += 2)
        id.bytes[id.size++] = (uint8_t)strtoul((const char[]){hex[0], hex[1], '\0'}, NULL, 16);
    return id;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

struct build_id_text build_id_hex(const struct build_id *id)
{
    static const char digits[] = "0123456789abcdef";
    struct build_id_text hex = {0};
    for (size_t i = 0; i < id->size; i++) {
        hex.text[2 * i] = digits[id->bytes[i] >> 4];
        hex.text[2 * i + 1] = digits[id->bytes[i] & 0xf];
    }
    return hex;
}

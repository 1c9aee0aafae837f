/* A thread has two records. It fills one while a reader may see the other, and then swaps them. */
#include <string.h>

#include "client/keys.h"
#include "client/otel_layout.h"
#include "client/sprof.h"

#define ROOM (OTEL_ADVISED_RECORD_SIZE - sizeof(struct otel_record_head))
#define CUT_MARK "..."
#define CUT_MARK_SIZE (sizeof CUT_MARK - 1)

struct record {
    struct otel_record_head head;
    uint8_t attributes[ROOM];
};

__attribute__((visibility("default"))) __thread const struct record *otel_thread_ctx_v1;

static __thread struct {
    struct record records[2];
    unsigned current;
} own;

/* Returns the size that it takes. A value that is too long is cut between characters, and marked.
 */
static size_t add(uint8_t *at, size_t room, int key, const char *value)
{
    if (room < 2 + CUT_MARK_SIZE)
        return 0;
    const size_t most = room - 2 < UINT8_MAX ? room - 2 : UINT8_MAX;
    size_t length = strnlen(value, most + 1), mark_size = 0;
    if (length > most) {
        mark_size = CUT_MARK_SIZE;
        for (length = most - mark_size; length && (value[length] & 0xc0) == 0x80;)
            length--;
        memcpy(at + 2 + length, CUT_MARK, CUT_MARK_SIZE);
    }
    at[0] = (uint8_t)key;
    at[1] = (uint8_t)(length + mark_size);
    memcpy(at + 2, value, length);
    return 2 + length + mark_size;
}

void sprof_label(const char *key, const char *value)
{
    const int number = !key ? NO_KEY : value ? key_number(key) : known_key_number(key);
    if (number == NO_KEY)
        return;
    const struct record *old = &own.records[own.current];
    struct record *next = &own.records[own.current ^= 1];
    size_t size = 0;
    for (size_t at = 0, length; at < old->head.attributes_size; at += length) {
        length = 2 + (size_t)old->attributes[at + 1];
        if (old->attributes[at] != number) {
            memcpy(next->attributes + size, old->attributes + at, length);
            size += length;
        }
    }
    if (value)
        size += add(next->attributes + size, ROOM - size, number, value);
    next->head.attributes_size = (uint16_t)size;
    next->head.valid = 1;
    __atomic_store_n(&otel_thread_ctx_v1, next, __ATOMIC_RELEASE);
}

#include "record/runtime/go/pprof_labels.h"

#include "record/runtime/label_limits.h"

#define OLDEST_MINOR 18
#define FIRST_MINOR_WITH_SLICE 24
#define MAX_LABELS 64
#define STRING_SIZE UINT64_C(16)

/* A map of strings to strings, before Go 1.24. */
enum {
    MAP_LOG_BUCKETS = 9,
    MAP_BUCKETS = 16,
    MAP_OLD_BUCKETS = 24,
    MAP_FLAGS = 8,
    GROWS_TO_SAME_SIZE = 8,
    MAX_LOG_BUCKETS = 4,
    BUCKET_SLOTS = 8,
    BUCKET_KEYS = BUCKET_SLOTS,
    BUCKET_VALUES = BUCKET_KEYS + BUCKET_SLOTS * STRING_SIZE,
    BUCKET_OVERFLOW = BUCKET_VALUES + BUCKET_SLOTS * STRING_SIZE,
    BUCKET_SIZE = BUCKET_OVERFLOW + 8,
    LEAST_TAG_IN_USE = 5,
    MAX_OVERFLOWS = 4,
};

static void add_string(struct script_walk *walk, uint64_t string)
{
    struct remote *remote = &walk->remote;
    const uint64_t length = remote_word(remote, string + 8);
    walk->name.size = 0;
    if (length)
        remote_append(remote, remote_word(remote, string), MIN(length, (uint64_t)MAX_LABEL_TEXT),
                      &walk->name);
    if (length > MAX_LABEL_TEXT)
        buf_add_text(&walk->name, "...");
    script_walk_add_label_text(walk, cursor_over(walk->name.bytes, walk->name.size));
}

static void read_slice(struct script_walk *walk, uint64_t slice)
{
    const uint64_t items = remote_word(&walk->remote, slice),
                   count = remote_word(&walk->remote, slice + 8);
    for (uint64_t i = 0; i < 2 * MIN(count, (uint64_t)MAX_LABELS); i++)
        add_string(walk, items + i * STRING_SIZE);
}

static void read_buckets(struct script_walk *walk, uint64_t buckets, uint64_t count)
{
    struct remote *remote = &walk->remote;
    for (uint64_t i = 0; buckets && i < count; i++) {
        uint64_t bucket = buckets + i * BUCKET_SIZE;
        for (int depth = 0; bucket && depth < MAX_OVERFLOWS; depth++) {
            for (uint64_t slot = 0; slot < BUCKET_SLOTS; slot++) {
                if (remote_fixed(remote, bucket + slot, 1) < LEAST_TAG_IN_USE)
                    continue;
                add_string(walk, bucket + BUCKET_KEYS + slot * STRING_SIZE);
                add_string(walk, bucket + BUCKET_VALUES + slot * STRING_SIZE);
            }
            bucket = remote_word(remote, bucket + BUCKET_OVERFLOW);
        }
    }
}

/* One that has grown may still have some entries in its old buckets. */
static void read_map(struct script_walk *walk, uint64_t map)
{
    struct remote *remote = &walk->remote;
    const uint64_t log = remote_fixed(remote, map + MAP_LOG_BUCKETS, 1);
    if (log > MAX_LOG_BUCKETS)
        return;
    const uint64_t count = UINT64_C(1) << log;
    read_buckets(walk, remote_word(remote, map + MAP_BUCKETS), count);
    read_buckets(walk, remote_word(remote, map + MAP_OLD_BUCKETS),
                 remote_fixed(remote, map + MAP_FLAGS, 1) & GROWS_TO_SAME_SIZE ? count : count / 2);
}

void go_read_labels(struct script_walk *walk, uint64_t goroutine)
{
    static const uint16_t offsets[] = {360, 360, 360, 344, 344, 352, 352, 344, 352};
    const struct runtime_image *binary = &walk->process->binary;
    struct remote *remote = &walk->remote;
    if (binary->major != 1 || binary->minor - OLDEST_MINOR >= ARRAY_SIZE(offsets))
        return;
    remote_take_success(remote);
    const uint64_t labels = remote_word(remote, goroutine + offsets[binary->minor - OLDEST_MINOR]);
    const size_t before = walk->labels.size;
    if (labels && binary->minor >= FIRST_MINOR_WITH_SLICE)
        read_slice(walk, labels);
    else if (labels)
        read_map(walk, remote_word(remote, labels));
    if (!remote_take_success(remote))
        walk->labels.size = before;
}

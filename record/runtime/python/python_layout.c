#include "record/runtime/python/python_layout.h"

#define FIRST_WITH_DEBUG_OFFSETS 13
#define MAX_OFFSET (1 * MIB)

static const struct python_row {
    unsigned minor;
    bool free_threaded;
    struct {
        uint16_t value;
        uint16_t published_at; /* in _Py_DebugOffsets, or 0 */
    } fields[PY_FIELD_COUNT];
} rows[] = {
#include "record/runtime/layouts/python.inc"
};

static const struct python_row *find_row(unsigned minor, bool free_threaded)
{
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        if (rows[i].minor == minor && rows[i].free_threaded == free_threaded)
            return &rows[i];
    return NULL;
}

bool python_version_is_known(unsigned minor)
{
    return find_row(minor, false) || find_row(minor, true);
}

bool python_layout_load(struct python_layout *layout, unsigned minor, struct remote *remote,
                        uint64_t runtime)
{
    struct {
        char cookie[8];
        uint64_t version, free_threaded;
    } header = {0};
    if (minor >= FIRST_WITH_DEBUG_OFFSETS) {
        remote_copy(remote, runtime, &header, sizeof header);
        if (memcmp(header.cookie, "xdebugpy", sizeof header.cookie) != 0 ||
            header.version >> 16 != (3U << 8 | minor))
            return false;
    }
    const struct python_row *row = find_row(minor, header.free_threaded);
    if (!row)
        return false;
    for (size_t i = 0; i < PY_FIELD_COUNT; i++) {
        const uint64_t value = row->fields[i].published_at
                                   ? remote_word(remote, runtime + row->fields[i].published_at)
                                   : row->fields[i].value;
        if (value > MAX_OFFSET)
            return false;
        layout->at[i] = (uint32_t)value;
    }
    layout->minor = minor;
    return true;
}

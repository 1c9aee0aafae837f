#include "format/base/cursor.h"
#include "format/base/json.h"
#include "format/base/spelling.h"
#include "format/base/strtab.h"
#include "format/base/text.h"
#include "format/base/units.h"
#include "tests/unit/unit.h"

TEST(idmap_agrees_with_an_array)
{
    enum {
        KEYS = 300
    };
    uintptr_t expected[KEYS] = {0};
    CLEANUP(idmap_deinit) struct idmap map = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 50000; step++) {
        const uint64_t key = random_below(&seed, KEYS);
        expected[key] = random_below(&seed, 3);
        if (expected[key])
            idmap_put(&map, key << 32, expected[key]);
        else
            idmap_remove(&map, key << 32);
        const uint64_t probe = random_below(&seed, KEYS);
        assert_int_equal(idmap_get(&map, probe << 32), expected[probe]);
    }
}

TEST(sorting_by_key_is_stable)
{
    struct item {
        uint64_t position, key;
    };
    uint64_t seed = 2;
    for (size_t count = 0; count < 3000; count = count * 2 + 1) {
        AUTO_VEC VEC(struct item) items = {0};
        for (size_t i = 0; i < count; i++)
            VEC_PUSH(&items, {i, random_below(&seed, 20) << random_below(&seed, 60)});
        VEC_SORT_BY(&items, key);
        for (size_t i = 1; i < items.count; i++) {
            const struct item *a = &items.items[i - 1], *b = &items.items[i];
            assert_true(a->key < b->key || (a->key == b->key && a->position < b->position));
        }
    }
}

TEST(strings_are_interned_once)
{
    CLEANUP(strtab_deinit) struct strtab table = {0};
    assert_int_equal(strtab_intern(&table, ""), 0);
    assert_int_equal(strtab_intern(&table, "one"), 1);
    assert_int_equal(strtab_intern_bytes(&table, "one\0two", 7), 2);
    assert_int_equal(strtab_intern(&table, "one"), 1);
    assert_string_equal(strtab_text(&table, 1), "one");
}

TEST(varints_survive_a_round_trip)
{
    uint64_t seed = 3;
    for (int i = 0; i < 2000; i++) {
        const uint64_t value = random_next(&seed) >> random_below(&seed, 64);
        AUTO_BUF struct buf out = {0};
        buf_add_varint(&out, value);
        buf_add_zigzag(&out, -value);
        struct cursor in = cursor_over(out.bytes, out.size);
        assert_int_equal(cursor_varint(&in), value);
        assert_int_equal(cursor_zigzag(&in), -value);
        assert_false(in.failed || in.left);
    }
}

TEST(a_cursor_stays_failed)
{
    struct cursor in = cursor_over("abc", 3);
    assert_string_equal(cursor_string(&in), "");
    assert_int_equal(cursor_u8(&in), 0);
    assert_true(in.failed);
    assert_true(cursor_at(cursor_over("abc", 3), UINT64_MAX).failed);
}

TEST(foreign_text_is_made_printable)
{
    AUTO_BUF struct buf out = {0};
    text_add_printable(&out, "é\x1b[\xc2\x9b\xff\xed\xa0\x80");
    assert_string_equal(buf_text(&out), "é\\x1b[\\x9b\uFFFD\uFFFD\uFFFD\uFFFD");
}

TEST(json_escapes_text)
{
    AUTO_BUF struct buf out = {0};
    struct json json = {.out = &out};
    json_begin_array(&json, NULL);
    json_string(&json, NULL, "\"\\\n</b><T>\xff");
    json_integer(&json, NULL, -1);
    json_end_array(&json);
    assert_string_equal(buf_text(&out), "[\"\\\"\\\\\\u000a\\u003c/b><T>\uFFFD\",-1]\n");
}

TEST(numbers_are_easy_to_read)
{
    assert_string_equal(format_count(1234567).text, "1,234,567");
    assert_string_equal(format_duration(999600000).text, "1.00 s");
    assert_string_equal(format_size(15300).text, "15.3 kB");
    assert_string_equal(format_share(1, 100000).text, "<0.1%");
}

TEST(a_swap_is_one_edit)
{
    assert_int_equal(edit_distance("reprot", "report", 9), 1);
    assert_int_equal(edit_distance("kitten", "sitting", 9), 3);
    assert_int_equal(edit_distance("kitten", "sitting", 2), 2);
    assert_int_equal(edit_distance("xxprofiler", "profilerx", 4), 3);
    assert_int_equal(edit_distance("xxprofiler", "profilerxx", 3), 3);
}

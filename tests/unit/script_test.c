#include "format/event/codec/script_delta.h"
#include "record/runtime/python/python_lines.h"
#include "report/resolve/script/python_scopes.h"
#include "tests/unit/unit.h"

TEST(script_stacks_survive_their_encoding)
{
    struct script_function functions[] = {
        {0, &language_python, 10, "Parser.feed", "a.py"},
        {0, &language_python, 1, "<module>", "a.py"},
        {0, &language_ruby, 0, "Array#each", ""},
        {0, &language_ruby, 7, "block in f", "b.rb"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
        functions[i].key = script_function_key(&functions[i]);
    struct script_delta encoder = {0}, decoder = {0};
    struct script_frame frames[2][12] = {0};
    size_t depths[2] = {0};
    struct buf coded[200] = {0};
    uint64_t seed = 6;
    for (size_t round = 0; round < ARRAY_SIZE(coded); round++) {
        const uint32_t tid = (uint32_t)random_below(&seed, 2);
        size_t *depth = &depths[tid];
        const size_t kept = random_below(&seed, *depth + 1);
        *depth = kept + random_below(&seed, ARRAY_SIZE(frames[0]) - kept + 1);
        for (size_t i = kept; i < *depth; i++)
            frames[tid][i] = (struct script_frame){
                &functions[random_below(&seed, ARRAY_SIZE(functions))],
                (uint32_t)random_below(&seed, 20), (enum script_anchor)random_below(&seed, 4),
                random_next(&seed)};
        script_delta_encode(&encoder, tid, 0, &(struct script_stack){*depth, frames[tid]},
                            &coded[round]);
        struct cursor in = cursor_over(coded[round].bytes, coded[round].size);
        const struct script_stack read =
            script_delta_decode(&decoder, tid, 0, &in, &(struct strtab){0});
        assert_true(!in.failed && !in.left);
        assert_int_equal(read.count, *depth);
        for (size_t i = 0; i < read.count; i++) {
            assert_int_equal(read.frames[i].function->key, frames[tid][i].function->key);
            assert_int_equal(read.frames[i].line, frames[tid][i].line);
            assert_int_equal(read.frames[i].anchor_kind, frames[tid][i].anchor_kind);
            assert_int_equal(read.frames[i].anchor, frames[tid][i].anchor);
        }
    }
    for (size_t round = 0; round < ARRAY_SIZE(coded); round++)
        buf_deinit(&coded[round]);
    script_delta_restart(&encoder);
    script_delta_restart(&decoder);
}

TEST(python_line_tables_step_both_ways)
{
    static const uint8_t steps[] = {0, 1, 4, 127, 0, 3, 6, 0xfe};
    assert_int_equal(python_line_at(9, cursor_over(steps, sizeof steps), 10, 2), 11);
    assert_int_equal(python_line_at(9, cursor_over(steps, sizeof steps), 10, 4), 141);
    assert_int_equal(python_line_at(9, cursor_over(steps, sizeof steps), 10, 10), 139);

    static const uint8_t ranges[] = {4, 1, 2, 0x80, 6, 0xff};
    assert_int_equal(python_line_at(10, cursor_over(ranges, sizeof ranges), 10, 2), 11);
    assert_int_equal(python_line_at(10, cursor_over(ranges, sizeof ranges), 10, 4), 0);
    assert_int_equal(python_line_at(10, cursor_over(ranges, sizeof ranges), 10, 6), 10);

    /* One line on; no location; 40 lines on, in the long form; 3 back, without columns. */
    static const uint8_t locations[] = {0xd9, 4, 9, 0xf8, 0xf0, 0x50, 1, 0, 1, 1, 0xe8, 7};
    static const uint32_t expected[] = {11, 11, 0, 51, 48, 0};
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
        assert_int_equal(python_line_at(12, cursor_over(locations, sizeof locations), 10, 2 * i),
                         expected[i]);
}

TEST(python_names_are_qualified_from_the_source)
{
    struct python_scopes *scopes = python_scopes_parse("class A(dict):\r\n"
                                                       "    '''\n"
                                                       "class NotOne:\n"
                                                       "    '''\n"
                                                       "    @wrapped(1,\n"
                                                       "2)  # (\n"
                                                       "    async def f(self):\n"
                                                       "# def g():\n"
                                                       "        def g(): pass\n"
                                                       "        return [x for x in '\\'[']\n"
                                                       "key = lambda: 0\n");
    static const struct {
        const char *name;
        uint32_t line;
        const char *qualified;
    } cases[] = {
        {"<module>", 1, "<module>"},  {"f", 5, "A.f"},
        {"g", 9, "A.f.<locals>.g"},   {"<listcomp>", 10, "A.f.<locals>.<listcomp>"},
        {"<lambda>", 11, "<lambda>"}, {"f", 9, "f"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_FREE char *name = python_scopes_qualify(scopes, cases[i].name, cases[i].line);
        assert_string_equal(name, cases[i].qualified);
    }
    python_scopes_destroy(scopes);
}

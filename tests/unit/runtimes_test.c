/* The parts of the readers of Java and JavaScript that need no process. */
#include "format/base/clock.h"
#include "record/runtime/code_cache.h"
#include "record/runtime/hotspot/java_names.h"
#include "record/runtime/v8/js_source.h"
#include "tests/unit/unit.h"

TEST(java_classes_read_the_same_in_every_run)
{
    static const char *const cases[][2] = {
        {"java/util/Map$Entry", "java.util.Map$Entry"},
        {"shop/Main$$Lambda$14+0x0000000800c03000", "shop.Main$$Lambda"},
        {"shop/Main$$Lambda+0x00007f01c4000a00", "shop.Main$$Lambda"},
        {"Main$$Lambda$1/791452441", "Main$$Lambda"},
        {"java/lang/invoke/LambdaForm$MH+0x0000000800c00400", "java.lang.invoke.LambdaForm$MH"},
        {"java/lang/invoke/LambdaForm$DMH/1252169911", "java.lang.invoke.LambdaForm$DMH"},
        {"\xed\xa1\x80\xed\xb0\x80(x)", "\xf0\xa0\x80\x80[x]"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO_BUF struct buf name = {0};
        java_add_class(&name, cases[i][0]);
        assert_string_equal(buf_text(&name), cases[i][1]);
    }
}

TEST(java_signatures_become_parameters)
{
    AUTO_BUF struct buf text = {0};
    assert_true(java_add_parameters(&text, "(I[[Ljava/util/Map$Entry;ZLTop;)V"));
    java_add_path(&text, "shop/Main$$Lambda$1/79", "Main.java");
    assert_string_equal(buf_text(&text), "(int, Map$Entry[][], boolean, Top)shop/Main.java");
    static const char *const damaged[] = {"", "I", "(", "(Ljava/lang/String", "([", "(Q)V"};
    for (size_t i = 0; i < ARRAY_SIZE(damaged); i++)
        assert_false(java_add_parameters(&text, damaged[i]));
}

/* Each method's class and the letter before its parenthesis. */
static void check_methods(const char *source, const char *expected)
{
    AUTO_VEC js_method_vec methods = {0};
    AUTO_BUF struct buf found = {0};
    js_find_methods((struct js_text){(const uint8_t *)source, strlen(source), 1}, &methods);
    VEC_FOR (method, &methods)
        buf_printf(&found, "%.*s.%c ", (int)method->class_length, source + method->class_start,
                   source[method->position - 1]);
    assert_string_equal(buf_text(&found), expected);
}

TEST(javascript_methods_get_their_class)
{
    check_methods("class A extends mix({m() {}}) { f() { g(); } static h() {} }", "A.f A.h ");
    check_methods("const B = class extends A { f() { class C { g() {} } } h() {} }",
                  "B.f C.g B.h ");
    check_methods("x = {class: 1}; y.class; if (a) { f() } run(class { g() {} })", "");
    check_methods("#!/bin/{\nclass A { /* } */ f() { '}'; \"\\\"}\"; // }\n } g() {} }",
                  "A.f A.g ");
    check_methods("class A { f() { `}${ {a: `{`} }{` } g() {} }", "A.f A.g ");
    check_methods(
        "class A { f() { if (a) /[/}]/.test(b); return /}/ } g() { (a) / 2; b++ / (3) } }",
        "A.f A.g ");
    check_methods("class A { f() {} } }", "");
}

TEST(javascript_lines_end_in_any_way)
{
    static const uint16_t text[] = {'a', '\r', '\n', 'b', '\r', 0x2028, 'c', '\n'};
    AUTO_VEC u32_vec starts = {0};
    js_find_lines((struct js_text){(const uint8_t *)text, ARRAY_SIZE(text), 2}, &starts);
    assert_int_equal(starts.count, 4);
    assert_memory_equal(starts.items, ((uint32_t[]){3, 5, 6, 8}), 4 * sizeof(uint32_t));
}

static uint8_t memory;
static size_t fetch_count;

static size_t fetch(uint32_t tid __attribute__((unused)), const struct iovec *local,
                    const struct iovec *remote __attribute__((unused)), size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; total += local[i++].iov_len)
        memset(local[i].iov_base, memory, local[i].iov_len);
    fetch_count++;
    return total;
}

static bool holds_at(struct code_cache *cache, struct remote *remote, struct code_unit *units,
                     uint64_t time)
{
    remote_begin(remote, 1, &(remote_plan){0});
    code_cache_begin(cache, time);
    for (size_t i = 0; i < 3; i++) {
        if (!units[i].witness_count)
            code_unit_witness(cache, remote, &units[i], MIB * (i + 1), 8);
        code_cache_rely(cache, remote, &units[i]);
    }
    return code_cache_verify(cache, remote);
}

TEST(code_is_trusted_only_while_it_has_lasted_and_keeps_running)
{
    CLEANUP(code_cache_clear) struct code_cache cache = {0};
    CLEANUP(remote_deinit) struct remote remote = {.fetch = fetch};
    struct code_unit units[3] = {0};
    uint64_t time = SECOND;
    assert_true(holds_at(&cache, &remote, units, time));
    fetch_count = 0;
    for (int i = 0; i < 250; i++)
        assert_true(holds_at(&cache, &remote, units, time += MILLISECOND));
    assert_int_equal(fetch_count, 250);
    for (int i = 0; i < 1000; i++)
        assert_true(holds_at(&cache, &remote, units, time += MILLISECOND));
    assert_int_equal(fetch_count, 254);
    memory++;
    assert_false(holds_at(&cache, &remote, units, time + 4 * MILLISECOND));
}

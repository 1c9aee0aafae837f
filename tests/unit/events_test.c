#include <inttypes.h>
#include <linux/perf_event.h>

#include "format/base/buf.h"
#include "record/events/event_list.h"
#include "record/events/functions.h"
#include "record/events/pmu.h"
#include "record/events/tracepoints.h"
#include "tests/unit/unit.h"

/* Takes words such as "A,B", "F99" and "c1", and gives "NAME F99 NAME c1 ". */
static void check_rates(const char *options, const char *expected)
{
    CLEANUP(event_list_deinit) struct event_list list = {0};
    AUTO_FREE char *copy = xstrdup(options);
    for (char *rest = copy, *word; (word = strsep(&rest, " "));)
        if (word[1] >= '0' && word[1] <= '9' && strchr("Fc", word[0]))
            VEC_PUSH(&list.rates, {word[0] == 'c', strtoull(word + 1, NULL, 10)});
        else
            assert_succeeds(event_list_add(&list, word));
    assert_succeeds(event_list_finish(&list, 999, false));
    AUTO_BUF struct buf seen = {0};
    VEC_FOR (spec, &list.specs)
        buf_printf(&seen, "%s%s %c%" PRIu64, seen.size ? " " : "", spec->name,
                   spec->period ? 'c' : 'F', spec->period + spec->frequency);
    assert_string_equal(buf_text(&seen), expected);
}

TEST(each_event_gets_the_rate_that_was_meant_for_it)
{
    check_rates("F10 F20", "cpu-clock F20");
    check_rates("c2000000", "cpu-clock F500");
    check_rates("faults,cpu-clock,call:f", "cpu-clock F999 page-faults F999 call:f c1");
    check_rates("cpu-clock,faults c1", "cpu-clock F999 page-faults c1");
    check_rates("F99 cpu-clock,call:f", "cpu-clock F99 call:f c1");
    check_rates("F99 call:f", "call:f F99");
    check_rates("cpu-clock,faults F99 c1", "cpu-clock F99 page-faults c1");
    check_rates("cycles F99 faults c5", "cycles F99 page-faults c5");
    check_rates("c10 cycles c20 faults", "cycles c10 page-faults c20");
    check_rates("cycles faults c7", "cycles c7 page-faults c7");
    check_rates("cycles c7 faults", "cycles c7 page-faults c7");
    check_rates("{cycles:ppu,faults/period=3,name=f/} F5", "cycles:u F5 f c3");
    check_rates("cycles cpu-cycles", "cycles F999");
    check_rates("call:f(int,char),call:g<a,b>@x/y.so", "call:f(int,char) c1 call:g<a,b>@x/y.so c1");
}

TEST(a_field_goes_into_the_bits_that_its_format_names)
{
    struct event_code code = {.config = {0xff00}};
    assert_true(pmu_place_field("config:0-7,32-35", 0xabc, &code));
    assert_true(pmu_place_field("config1:63", 1, &code));
    assert_int_equal(code.config[0], 0xa0000ffbc);
    assert_int_equal(code.config[1], UINT64_C(1) << 63);
    assert_false(pmu_place_field("config:8-15", 256, &code));
    assert_false(pmu_place_field("config9:0", 1, &code));
}

TEST(each_kind_of_core_counts_a_generic_event_with_its_own_pmu)
{
    CLEANUP(core_kinds_deinit) core_kind_vec kinds = {0};
    for (uint32_t cpu = 0; cpu < 2; cpu++) {
        VEC_PUSH(&kinds, {.type = cpu ? 10 : PERF_TYPE_RAW});
        VEC_PUSH(&VEC_LAST(&kinds).cpus, cpu);
    }
    for (unsigned cpu = 0; cpu < 2; cpu++) {
        struct event_code generic = {PERF_TYPE_HARDWARE, {1}}, own = {10, {0x3c}};
        struct event_code fault = {PERF_TYPE_SOFTWARE, {2}};
        assert_true(pmu_adapt_to_cpu(&kinds, cpu, &generic));
        assert_int_equal(generic.config[0], (uint64_t)kinds.items[cpu].type << 32 | 1);
        assert_int_equal(pmu_adapt_to_cpu(&kinds, 1 - cpu, &generic), false);
        assert_int_equal(pmu_adapt_to_cpu(&kinds, cpu, &own), cpu == 1);
        assert_true(pmu_adapt_to_cpu(&kinds, cpu, &fault) && fault.config[0] == 2);
    }
}

TEST(a_function_goes_by_any_of_its_names)
{
    static const char *const names[] = {"_ZN4shop5priceEiPKc", "shop::price",
                                        "shop::price(int,char const *)"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_true(symbol_is_named(names[0], names[i]));
    assert_true(symbol_is_named("_Z3maxIiET_S0_S0_", "max"));
    assert_true(symbol_is_named("parse.isra.0", "parse"));
    assert_false(symbol_is_named(names[0], "shop::price(int)"));
    assert_false(symbol_is_named(names[0], "price"));
    static const char *const others[] = {"parse@plt", "parse.cold", "parse.part.0", "parser"};
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        assert_false(symbol_is_named(others[i], "parse"));
}

TEST(a_field_beyond_the_raw_data_is_left_out)
{
    const struct tracepoint tracepoint = {
        .field_count = 3, .fields = {{"a", 0, 2, true}, {"b", 0, 2, false}, {"c", 1, 4, false}}};
    struct attribute fields[MAX_TRACEPOINT_FIELDS];
    assert_int_equal(tracepoint_read_fields(&tracepoint, cursor_over("\xfe\xff\0", 4), fields), 2);
    assert_int_equal(fields[0].number, -2);
    assert_int_equal(fields[1].number, 0xfffe);
}

#include "config.h"
#include "format/base/text.h"
#include "record/proc/memory.h"
#include "record/proc/memory_map.h"
#include "symbol/disasm.h"
#include "symbol/elf/demangle.h"
#include "symbol/elf/elf_digests.h"
#include "symbol/kallsyms.h"
#include "symbol/module/maps.h"
#include "tests/unit/unit.h"

TEST(names_are_shown_as_they_were_written)
{
    static const char *const names[][2] = {
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"parse.constprop.0.isra.0", "parse"},
        {"parse.cold", "parse"},
        {"main.part", "main.part"},
        {"_ZN2ns3getB5cxx11Ev", "ns::get"},
        {"_ZN2ns3addIiEET_S1_.llvm.123", "ns::add<int>"},
        {"_ZN2ns3runEi@plt", "ns::run@plt"},
        {"_ZZN2ns3runEiENKUlvE_clEv", "ns::run::{lambda()#1}::operator()"},
        {"_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f"},
        {"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE",
         "core::ptr::drop_in_place<u8>"},
        {"_RNvNtCs1234_4demo4work4leaf", "demo::work::leaf"},
        {"_D4shop5Order6submitMFZv", "shop.Order.submit"},
        {"_D4shop__T5tallyTlZQjFNbNilZv.cold", "shop.tally!(long)"},
        {"_D3std3uni__T7toUpperTAywZQnFNaNbNeNkMQqZQt", "std.uni.toUpper!(immutable(dchar)[])"},
        {"_D4shop5outerFiZ5innerMFZv", "shop.outer.inner"},
        {"_D4core6memory10initialize", "core.memory.initialize"},
        {"_D3std11concurrency14FiberScheduler6createMFNbDFZvZ4wrapMQk",
         "std.concurrency.FiberScheduler.create.wrap"},
        {"_D4shop9cut", "_D4shop9cut"},
        {"_DYNAMIC", "_DYNAMIC"},
        {"camlStdlib__List__map_236", "Stdlib.List.map_236"},
        {"camlShop.two__words_7", "Shop.two__words_7"},
        {"camlShop$add_5", "Shop.add_5"},
        {"camlShop__$2b$21_9", "Shop.(+!)_9"},
        {"camlShop$$$2b$$21_9", "Shop.(+!)_9"},
        {"caml_call_gc", "caml_call_gc"},
        {"camlCase", "camlCase"},
        {"_Znonsense", "_Znonsense"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        AUTO_BUF struct buf out = {0};
        demangle(names[i][0], &out);
        assert_string_equal(buf_text(&out), names[i][1]);
    }
}

TEST(a_name_that_doubles_again_and_again_stays_mangled)
{
    AUTO_BUF struct buf name = {0};
    AUTO_BUF struct buf out = {0};
    buf_add_text(&name, "_Z1fI1A1BIS0_S0_E");
    for (const char *last = "23456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *last; last++)
        buf_printf(&name, "S1_IS%c_S%c_E", *last, *last);
    buf_add_text(&name, "Evv");
    demangle(buf_text(&name), &out);
    assert_string_equal(buf_text(&out), buf_text(&name));

    out.size = 0;
    demangle("_Z1fI1A1BIS0_S0_ES1_IS2_S2_EEvv", &out);
    assert_string_equal(buf_text(&out), "f<A, B<A, A>, B<B<A, A>, B<A, A> > >");
}

TEST(a_name_of_d_that_doubles_again_and_again_stays_mangled)
{
    AUTO_BUF struct buf name = {0};
    AUTO_BUF struct buf out = {0};
    /* Each parameter is a map from the one before to the same. */
    buf_add_text(&name, "_D1fFHAiAi");
    for (int i = 0; i < 60; i++)
        buf_add_text(&name, "HQgQi");
    buf_add_text(&name, "Zv");
    demangle(buf_text(&name), &out);
    assert_string_equal(buf_text(&out), buf_text(&name));

    out.size = 0;
    demangle("_D1fFHAiAiHQgQiHQgQiZv", &out);
    assert_string_equal(buf_text(&out), "f");
}

TEST(a_symbol_is_never_borrowed)
{
    CLEANUP(symtab_deinit) struct symtab table = {0};
    VEC_PUSH(&table.symbols, {.start = 0x120, .end = 0x130, .name = "inner"});
    VEC_PUSH(&table.symbols, {.start = 0x100, .end = 0x200, .name = "__outer_impl"});
    VEC_PUSH(&table.symbols, {.start = 0x100, .end = 0x200, .name = "outer"});
    symtab_finish(&table);
    assert_null(symtab_find(&table, 0xff));
    assert_string_equal(symtab_find(&table, 0x12f)->name, "inner");
    assert_string_equal(symtab_find(&table, 0x130)->name, "outer");
    assert_null(symtab_find(&table, 0x200));
}

TEST(maps_of_many_runs_agree_with_a_table_of_pages)
{
    enum {
        PAGES = 4096,
        PAGE = 4096,
    };
    uint64_t offsets[PAGES] = {0}, seed = 3;
    CLEANUP(maps_deinit) struct maps maps = {0};
    CLEANUP(maps_deinit) struct maps copy = {0};
    for (uint64_t round = 1; round <= 20000; round++) {
        const uint64_t longest = round % 3000 ? 3 : PAGES / 2; /* some cover whole runs */
        const uint64_t first = random_below(&seed, PAGES - longest),
                       end = first + 1 + random_below(&seed, longest);
        maps_add(&maps, (struct mapping){first * PAGE, end * PAGE, round << 32, NULL});
        for (uint64_t page = first; page < end; page++)
            offsets[page] = (round << 32) + (page - first) * PAGE;
        if (round % 500)
            continue;
        maps_copy(&copy, &maps);
        for (uint64_t page = 0; page < PAGES; page++) {
            const struct mapping *found = maps_find(&copy, page * PAGE);
            assert_int_equal(found ? mapping_file_offset(found, page * PAGE) : 0, offsets[page]);
        }
    }
    assert_true(maps.runs.count > 8);
    VEC_FOR (run, &maps.runs)
        assert_in_range(run->mappings.count, 1, MAX_MAPPINGS_IN_RUN);
}

TEST(maps_agree_with_a_table_of_pages)
{
    enum {
        PAGES = 64,
        PAGE = 1 << 20,
    };
    uint64_t offsets[PAGES] = {0}, seed = 7;
    CLEANUP(maps_deinit) struct maps maps = {0};
    for (uint64_t round = 1; round < 300; round++) {
        const uint64_t first = random_below(&seed, PAGES - 8),
                       end = first + 1 + random_below(&seed, 8);
        maps_add(&maps, (struct mapping){first * PAGE, end * PAGE, round << 32, NULL});
        for (uint64_t page = 0; page < PAGES; page++) {
            if (page >= first && page < end)
                offsets[page] = (round << 32) + (page - first) * PAGE;
            const struct mapping *found = maps_find(&maps, page * PAGE);
            assert_int_equal(found ? mapping_file_offset(found, page * PAGE) : 0, offsets[page]);
        }
    }
}

TEST(kernel_symbols_end_at_the_next)
{
    const char text[] =
        "ffffffffc0001000 t in_module\t[ext4]\nffffffffc0001000 t $x\t[ext4]\n"
        "ffffffff81000020 t $d.1\nffffffff81000000 T first\n"
        "ffffffff81000040 t second\nffffffff81000100 D data\n0000000000000000 T hidden\n";
    CLEANUP(kallsyms_deinit) struct kallsyms list = {0};
    buf_add_text(&list.fresh, text);
    kallsyms_parse(&list);
    struct kernel_symbol symbol;
    assert_true(kallsyms_find(&list, 0xffffffff8100003f, &symbol));
    assert_string_equal(symbol.name, "first");
    assert_int_equal(symbol.end, 0xffffffff81000040);
    assert_true(kallsyms_find(&list, 0xffffffffc0001000, &symbol));
    assert_string_equal(symbol.name, "in_module");
    assert_false(kallsyms_find(&list, 0xffffffff81000100, &symbol));
    assert_false(kallsyms_find(&list, 0xffffffffd0000000, &symbol));
    assert_false(kallsyms_find(&list, 0x10, &symbol));
}

TEST(kernel_symbols_are_sorted_with_aliases_in_their_order)
{
    CLEANUP(kallsyms_deinit) struct kallsyms list = {0};
    buf_add_text(&list.fresh, "ffff000000000020 t b\nffff000000000050 t e\n"
                              "ffff000000000040 t bpf_prog_1\t[bpf]\nffff000000000020 t c\n"
                              "ffff000000000060 t x\t[bpf]\nffff000000000010 t a\t[m]");
    kallsyms_parse(&list);
    assert_string_equal(buf_text(&list.fresh),
                        "ffff000000000010 t a\t[m]\nffff000000000020 t b\nffff000000000020 t c\n"
                        "ffff000000000040 t [bpf]\nffff000000000050 t e\n"
                        "ffff000000000060 t [bpf]\n");
}

#ifdef HAVE_CAPSTONE
TEST(arm64_branches_have_targets_and_other_words_have_none)
{
    static const struct {
        uint32_t word;
        int32_t distance;
        const char *start;
    } code[] = {
        {0x94000004, 16, "bl "},      {0x17ffffff, -4, "b "},
        {0x5400004d, 8, "b.le "},     {0xb5ffffc3, -8, "cbnz "},
        {0x36180060, 12, "tbz "},     {0xd63f0020, 0, "blr "},
        {0xd4207d00, 0, "brk "},      {0x8a220020, 0, "bic "},
        {0xd503245f, 0, "bti     c"}, {0xffffffff, 0, ".byte   0xff, 0xff, 0xff, 0xff"},
        {0xd65f0bff, 0, "retaa"},
    };
    CLEANUP(arena_deinit) struct arena texts = {0};
    for (size_t i = 0; i < ARRAY_SIZE(code); i++) {
        AUTO_VEC disassembled_vec found = {0};
        assert_null(disassemble(arch_by_name("arm64"), cursor_over(&code[i].word, 4), 0x1000,
                                &texts, &found));
        assert_int_equal(found.count, 1);
        assert_true(text_starts_with(found.items[0].text, code[i].start));
        assert_int_equal(found.items[0].target, code[i].distance ? 0x1000 + code[i].distance : 0);
        assert_int_equal(found.items[0].is_call, i == 0);
    }
}
#endif

TEST(maps_text_may_hold_any_path)
{
    CLEANUP(memory_map_deinit) struct memory_map map = {0};
    buf_add_text(&map.text, "1000-3000 r-xp 00002000 fe:00 42     /a  b\\012c (deleted)\n3000-4000 "
                            "---p 00000000 00:00 0 \n12-\n");
    memory_map_parse(&map);
    assert_int_equal(map.areas.count, 2);
    const struct memory_area *code = &map.areas.items[0];
    assert_true(code->executable && code->end == 0x3000 && code->file_offset == 0x2000 &&
                code->inode == 42);
    assert_string_equal(code->name, "/a  b\nc (deleted)");
    assert_false(map.areas.items[1].accessible);
}

/* Recordings hold digests, so a change to these numbers would part them from their binaries. */
TEST(digests_are_taken_as_they_always_were)
{
    static uint8_t code[MIB];
    static const char names[] = "\0load\0scan";
    for (size_t i = 0; i < sizeof code; i++)
        code[i] = (uint8_t)(i % 251);
    const unsigned char function = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
    Elf64_Sym symbols[] = {{1, function, 0, 1, 0x1000, 8}, {6, function, 0, 1, 0x1010, 8}};
    const struct cursor text = cursor_over(names, sizeof names);
    struct elf_section sections[] = {{".dynstr", {0}, text},
                                     {".symtab", {0}, cursor_over(symbols, sizeof symbols)},
                                     {".debug_line", {0}, text},
                                     {".debug_str", {0}, text},
                                     {".gnu_debuglink", {0}, text}};
    Elf64_Phdr segment = {.p_type = PT_LOAD, .p_flags = PF_X, .p_filesz = sizeof code};
    const struct elf_file file = {.image = cursor_over(code, sizeof code),
                                  .segments = {&segment, 1, 1},
                                  .sections = {sections, ARRAY_SIZE(sections), 0}};
    const struct digests expected = {{0x6bc77499, 0x800e137d, 0xb7c62fee, 0x65b4f678}};
    struct digests found = elf_digests(&file);
    assert_true(digests_equal(&found, &expected));

    symbols[0].st_name = 6;
    symbols[1].st_name = 1;
    found = elf_digests(&file);
    assert_true(digests_conflict(&found, &expected));
    symbols[0].st_value = 0x1010;
    symbols[1].st_value = 0x1000;
    found = elf_digests(&file);
    assert_true(digests_equal(&found, &expected));
}

#include <link.h>

#include "symbol/elf/unwind_ranges.h"
#include "tests/unit/unit.h"
#include "unwind/cfi.h"
#include "unwind/simple_cfi.h"

struct tally {
    size_t simple, left_to_libdw, absent;
};

static void assert_same_recipe(const struct recipe *a, const struct recipe *b)
{
    assert_int_equal(a->target, b->target);
    assert_int_equal(a->base, b->base);
    assert_int_equal(a->load, b->load);
    assert_int_equal(a->offset, b->offset);
}

static void compare_at(const struct elf_file *file, Dwarf_CFI *table, uint64_t address,
                       struct tally *tally)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const struct frame_index index = frame_index_of(file);
    struct cie cie;
    struct fde entry;
    const struct unwind_rule *theirs = cfi_rule(table, address, arch_native(), &arena);
    const enum frame_search search = fde_find(file, &index, address, &cie, &entry);
    const struct unwind_rule *ours =
        search == FRAME_FOUND ? simple_cfi_rule(&cie, &entry, address, arch_native(), &arena)
                              : NULL;
    if (search == FRAME_ABSENT)
        assert_null(theirs);
    ++*(ours ? &tally->simple : search == FRAME_ABSENT ? &tally->absent : &tally->left_to_libdw);
    if (!ours)
        return;
    assert_non_null(theirs);
    assert_false(theirs->outermost || theirs->signal_frame);
    assert_same_recipe(&ours->cfa, &theirs->cfa);
    assert_int_equal(ours->recipe_count, theirs->recipe_count);
    for (size_t i = 0; i < ours->recipe_count; i++)
        assert_same_recipe(&ours->recipes[i], &theirs->recipes[i]);
}

static int compare_library(struct dl_phdr_info *library, size_t size __attribute__((unused)),
                           void *tally)
{
    if (library->dlpi_name[0] != '/')
        return 0;
    struct elf_file *file;
    assert_succeeds(elf_file_open(library->dlpi_name, &file));
    Elf *elf = elf_file_handle(file);
    Dwarf_CFI *table = dwarf_getcfi_elf(elf);
    const Elf64_Shdr *text = &elf_file_section(file, ".text")->header;
    uint64_t seed = 1;
    for (uint64_t offset = 0; offset < text->sh_size; offset += 1 + random_below(&seed, 40))
        compare_at(file, table, text->sh_addr + offset, tally);
    dwarf_cfi_end(table);
    elf_end(elf);
    elf_file_destroy(file);
    return 0;
}

TEST(simple_rules_are_those_of_libdw)
{
    struct tally tally = {0};
    dl_iterate_phdr(compare_library, &tally);
    assert_true(tally.simple > 50000 && tally.absent > 100 && tally.left_to_libdw > 0);
    assert_true(tally.left_to_libdw < tally.simple / 10);
}

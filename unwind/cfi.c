#include "unwind/cfi.h"

#include <dwarf.h>

#include "format/base/alloc.h"

/* Recognises the one-step expressions that make up nearly all unwind data. */
static bool reduce(const Dwarf_Op *ops, size_t count, struct recipe *recipe)
{
    /* libdw begins every register's expression with the CFA, as DWARF says; few use it. */
    if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom != DW_OP_plus_uconst) {
        ops++;
        count--;
    }
    uint64_t base = MAX_REGISTERS, offset = 0;
    if (ops[0].atom == DW_OP_call_frame_cfa &&
        (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst))) {
        recipe->base = BASE_CFA;
        offset = count == 2 ? ops[1].number : 0;
    } else {
        if (count == 1 && ops[0].atom == DW_OP_bregx) {
            base = ops[0].number;
            offset = ops[0].number2;
        } else if (count == 1 && ops[0].atom >= DW_OP_breg0 && ops[0].atom <= DW_OP_breg31) {
            base = ops[0].atom - DW_OP_breg0;
            offset = ops[0].number;
        } else if (count == 1 && ops[0].atom == DW_OP_regx) {
            base = ops[0].number;
            recipe->load = false;
        }
        if (base >= MAX_REGISTERS)
            return false;
        recipe->base = (uint8_t)base;
    }
    recipe->offset = (int32_t)offset;
    return recipe->offset == (int64_t)offset;
}

static bool make_recipe(const Dwarf_Op *ops, size_t count, struct arena *arena,
                        struct recipe *recipe)
{
    if (count > 0 && ops[count - 1].atom == DW_OP_stack_value) {
        recipe->load = false;
        count--;
    }
    if (count == 0 || count > UINT8_MAX)
        return false;
    if (reduce(ops, count, recipe))
        return true;
    struct expr_op *copy = arena_alloc(arena, count * sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] =
            (struct expr_op){ops[i].atom, (uint32_t)ops[i].offset, ops[i].number, ops[i].number2};
    recipe->base = BASE_EXPRESSION;
    recipe->offset = 0;
    recipe->op_count = (uint8_t)count;
    recipe->ops = copy;
    return true;
}

const struct unwind_rule *cfi_rule(Dwarf_CFI *table, uint64_t elf_address, const struct arch *arch,
                                   struct arena *arena)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (!table || dwarf_cfi_addrframe(table, elf_address, &frame) != 0)
        return NULL;
    union rule_draft draft = {0};
    struct unwind_rule *rule = &draft.rule;
    const int return_column = dwarf_frame_info(frame, NULL, NULL, &rule->signal_frame);
    Dwarf_Op scratch[3], *ops;
    size_t count;

    /* The return address comes first, as the one value that a step cannot do without. */
    if (dwarf_frame_register(frame, return_column, scratch, &ops, &count) != 0)
        return NULL;
    if (count == 0 && ops)
        return &outermost_rule;
    struct recipe recipe = {.target = arch->pc, .load = true};
    if (count == 0 && arch_has_link_register(arch) && return_column < arch->register_count)
        recipe = (struct recipe){.target = arch->pc, .base = (uint8_t)return_column};
    else if (!make_recipe(ops, count, arena, &recipe))
        return NULL;
    rule_add(rule, recipe);

    /* libdw's defaults for "undefined" and "same value" are unsound, so both mean unchanged. */
    for (uint8_t number = 0; number < arch->register_count; number++) {
        /* A call overwrites the link register, so only an interrupted caller has a use for it. */
        if (number == arch->pc || (number == return_column && !rule->signal_frame) ||
            dwarf_frame_register(frame, number, scratch, &ops, &count) != 0 || count == 0)
            continue;
        recipe = (struct recipe){.target = number, .load = true};
        if (!make_recipe(ops, count, arena, &recipe))
            return NULL;
        if (number != arch->sp || recipe.load || recipe.base != BASE_CFA || recipe.offset)
            rule_add(rule, recipe);
    }
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !make_recipe(ops, count, arena, &rule->cfa))
        return NULL;
    return rule_keep(rule, arena);
}

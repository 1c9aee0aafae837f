#include "unwind/simple_cfi.h"

#include <dwarf.h>

#define MAX_REMEMBERED 8
#define OPERAND_BITS 0x3f

/* Says that the return address is signed from here on, or no longer. It is stripped either way. */
#define CFA_NEGATE_RA_STATE 0x2d

struct row {
    uint64_t cfa_base, cfa_offset;
    struct cursor cfa_expression; /* in their place, unless it is empty */
    register_set saved_mask;
    int32_t saved[MAX_REGISTERS]; /* offsets from the CFA */
};

struct machine {
    const struct cie *cie;
    uint64_t address, wanted;
    struct row row, initial, remembered[MAX_REMEMBERED];
    size_t remembered_count;
};

static bool save(struct machine *machine, uint64_t number, uint64_t factored)
{
    const int64_t offset = (int64_t)(factored * (uint64_t)machine->cie->data_alignment);
    if (number >= MAX_REGISTERS) /* a vector register, which no walk needs */
        return true;
    if (offset != (int32_t)offset)
        return false;
    machine->row.saved_mask |= REGISTER_BIT(number);
    machine->row.saved[number] = (int32_t)offset;
    return true;
}

static bool restore(struct machine *machine, uint64_t number)
{
    if (number >= MAX_REGISTERS)
        return true;
    machine->row.saved_mask &= ~REGISTER_BIT(number);
    machine->row.saved_mask |= machine->initial.saved_mask & REGISTER_BIT(number);
    machine->row.saved[number] = machine->initial.saved[number];
    return true;
}

static bool advance(struct machine *machine, uint64_t factored)
{
    machine->address += factored * machine->cie->code_alignment;
    return true;
}

static bool execute(struct machine *machine, struct cursor *in)
{
    struct row *row = &machine->row;
    const uint8_t code = cursor_u8(in);
    switch (code > OPERAND_BITS ? code & ~OPERAND_BITS : code) {
    case DW_CFA_advance_loc:
        return advance(machine, code & OPERAND_BITS);
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        return advance(machine, cursor_fixed(in, (size_t)1 << (code - DW_CFA_advance_loc1)));
    case DW_CFA_offset:
        return save(machine, code & OPERAND_BITS, cursor_varint(in));
    case DW_CFA_restore:
        return restore(machine, code & OPERAND_BITS);
    case DW_CFA_offset_extended: {
        const uint64_t number = cursor_varint(in);
        return save(machine, number, cursor_varint(in));
    }
    case DW_CFA_restore_extended:
        return restore(machine, cursor_varint(in));
    case DW_CFA_def_cfa_expression:
        row->cfa_base = MAX_REGISTERS;
        row->cfa_expression = cursor_sized(in);
        return true;
    case DW_CFA_def_cfa:
        row->cfa_base = cursor_varint(in);
        row->cfa_offset = cursor_varint(in);
        return true;
    case DW_CFA_def_cfa_register:
        row->cfa_base = cursor_varint(in);
        return true;
    case DW_CFA_def_cfa_offset:
        row->cfa_offset = cursor_varint(in);
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered_count == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = *row;
        return true;
    case DW_CFA_restore_state:
        if (!machine->remembered_count)
            return false;
        *row = machine->remembered[--machine->remembered_count];
        return true;
    case DW_CFA_GNU_args_size:
        cursor_varint(in);
        return true;
    default:
        return code == DW_CFA_nop || code == CFA_NEGATE_RA_STATE;
    }
}

static bool run(struct machine *machine, struct cursor in)
{
    while (in.left && machine->address <= machine->wanted)
        if (!execute(machine, &in))
            return false;
    return !in.failed;
}

void simple_cfi_list_expressions(const struct cie *cie, const struct fde *fde,
                                 cfa_expression_vec *found)
{
    struct machine machine = {.cie = cie, .address = fde->start};
    const uint64_t end = fde->start + fde->size;
    struct cursor in = fde->instructions;
    for (bool is_last = false; !is_last;) {
        const uint64_t start = machine.address;
        is_last = !in.left;
        /* How other registers are found does not matter here. */
        if (!is_last && (*in.at == DW_CFA_expression || *in.at == DW_CFA_val_expression)) {
            cursor_u8(&in);
            cursor_varint(&in);
            cursor_sized(&in);
        } else if (!is_last && !execute(&machine, &in)) {
            return;
        }
        const uint64_t stop = is_last ? end : MIN(machine.address, end);
        if (stop > start && machine.row.cfa_base == MAX_REGISTERS)
            VEC_PUSH(found, {start, stop, machine.row.cfa_expression});
    }
}

const struct unwind_rule *simple_cfi_rule(const struct cie *cie, const struct fde *fde,
                                          uint64_t elf_address, const struct arch *arch,
                                          struct arena *arena)
{
    struct machine machine = {
        .cie = cie, .address = fde->start, .wanted = elf_address, .row.cfa_base = MAX_REGISTERS};
    const uint64_t column = cie->return_column;
    const bool may_be_unsaved = arch_has_link_register(arch) && column < arch->register_count;
    if (cie->is_signal_frame || (column != arch->return_column && !may_be_unsaved) ||
        !run(&machine, cie->instructions))
        return NULL;
    machine.initial = machine.row;
    const struct row *row = &machine.row;
    if (!run(&machine, fde->instructions) || row->cfa_base >= MAX_REGISTERS ||
        row->cfa_offset > INT32_MAX || !(may_be_unsaved || row->saved_mask >> column & 1))
        return NULL;

    union rule_draft draft = {
        .rule.cfa = {.base = (uint8_t)row->cfa_base, .offset = (int32_t)row->cfa_offset}};
    if (row->saved_mask >> column & 1)
        rule_add_saved(&draft.rule, arch->pc, row->saved[column]);
    else
        rule_add(&draft.rule, (struct recipe){.target = arch->pc, .base = (uint8_t)column});
    for (uint8_t number = 0; number < arch->register_count; number++)
        if (number != column && number != arch->pc && row->saved_mask >> number & 1)
            rule_add_saved(&draft.rule, number, row->saved[number]);
    return rule_keep(&draft.rule, arena);
}

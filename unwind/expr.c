#include "unwind/expr.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 32,
    MAX_STEPS = 1024,
    BRANCH_SIZE = 3,
};

struct machine {
    const struct frame_state *state;
    uint64_t cfa;
    uint64_t stack[MAX_DEPTH];
    size_t depth;
    bool failed;
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth < MAX_DEPTH)
        machine->stack[machine->depth++] = value;
    else
        machine->failed = true;
}

static uint64_t peek(struct machine *machine, uint64_t below_top)
{
    machine->failed |= below_top >= machine->depth;
    return machine->failed ? 0 : machine->stack[machine->depth - 1 - below_top];
}

static uint64_t pop(struct machine *machine)
{
    const uint64_t value = peek(machine, 0);
    machine->depth -= !machine->failed;
    return value;
}

/* Recordings keep only pointers, so a zero may stand for any other value. */
static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    const uint64_t value = number < MAX_REGISTERS ? machine->state->registers[number] : 0;
    machine->failed |= !value && !(machine->state->knows_all_values && number < MAX_REGISTERS);
    push(machine, value + offset);
}

static bool compute(uint8_t code, uint64_t a, uint64_t b, uint64_t *result)
{
    const int64_t left = (int64_t)a, right = (int64_t)b;
    switch (code) {
    case DW_OP_plus:
        *result = a + b;
        return true;
    case DW_OP_minus:
        *result = a - b;
        return true;
    case DW_OP_mul:
        *result = a * b;
        return true;
    case DW_OP_and:
        *result = a & b;
        return true;
    case DW_OP_or:
        *result = a | b;
        return true;
    case DW_OP_xor:
        *result = a ^ b;
        return true;
    case DW_OP_shl:
        *result = b < 64 ? a << b : 0;
        return true;
    case DW_OP_shr:
        *result = b < 64 ? a >> b : 0;
        return true;
    case DW_OP_shra:
        *result = (uint64_t)(left >> MIN(b, UINT64_C(63)));
        return true;
    case DW_OP_eq:
        *result = a == b;
        return true;
    case DW_OP_ne:
        *result = a != b;
        return true;
    case DW_OP_lt:
        *result = left < right;
        return true;
    case DW_OP_le:
        *result = left <= right;
        return true;
    case DW_OP_gt:
        *result = left > right;
        return true;
    case DW_OP_ge:
        *result = left >= right;
        return true;
    case DW_OP_div:
        *result = right == -1 ? -a : b ? (uint64_t)(left / right) : 0;
        return b != 0;
    case DW_OP_mod:
        *result = b ? a % b : 0;
        return b != 0;
    default:
        return false;
    }
}

static void rearrange(struct machine *machine, size_t count)
{
    /* Moves the top entry below the `count - 1` under it: swap and rot. */
    peek(machine, count - 1);
    for (size_t i = 1; i < count && !machine->failed; i++) {
        uint64_t *upper = &machine->stack[machine->depth - i];
        const uint64_t moving = upper[0];
        upper[0] = upper[-1];
        upper[-1] = moving;
    }
}

static void execute(struct machine *machine, const struct expr_op *op)
{
    uint64_t value = 0;
    switch (op->code) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(machine, op->code - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_consts:
        push(machine, op->operand);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(machine, op->code - DW_OP_breg0, op->operand);
        break;
    case DW_OP_bregx:
        push_register(machine, op->operand, op->second_operand);
        break;
    case DW_OP_call_frame_cfa:
        push(machine, machine->cfa);
        break;
    case DW_OP_dup:
        push(machine, peek(machine, 0));
        break;
    case DW_OP_over:
        push(machine, peek(machine, 1));
        break;
    case DW_OP_pick:
        push(machine, peek(machine, op->operand));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
        rearrange(machine, 2);
        break;
    case DW_OP_rot:
        rearrange(machine, 3);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + op->operand);
        break;
    case DW_OP_neg:
        push(machine, -pop(machine));
        break;
    case DW_OP_not:
        push(machine, ~pop(machine));
        break;
    case DW_OP_abs:
        value = pop(machine);
        push(machine, (int64_t)value < 0 ? -value : value);
        break;
    case DW_OP_deref:
        if (!stack_read(machine->state, pop(machine), &value) || !value)
            machine->failed = true;
        push(machine, value);
        break;
    case DW_OP_nop:
        break;
    default: {
        const uint64_t right = pop(machine), left = pop(machine);
        machine->failed |= !compute(op->code, left, right, &value);
        push(machine, value);
    }
    }
}

/* The index of the operation that a branch lands on: `count` for the end, more if there is none. */
static size_t branch_target(const struct expr_op *ops, size_t count, const struct expr_op *branch)
{
    const uint32_t position = branch->position + BRANCH_SIZE + (uint32_t)(int16_t)branch->operand;
    for (size_t i = 0; i < count; i++)
        if (ops[i].position == position)
            return i;
    return (int32_t)position > (int32_t)ops[count - 1].position ? count : count + 1;
}

size_t expr_decode(struct cursor in, struct expr_op *ops, size_t capacity)
{
    const size_t size = in.left;
    size_t count = 0;
    for (; in.left && count < capacity; count++) {
        struct expr_op *op = &ops[count];
        *op = (struct expr_op){.position = (uint32_t)(size - in.left)};
        switch (op->code = cursor_u8(&in)) {
        case DW_OP_breg0 ... DW_OP_breg31:
        case DW_OP_consts:
            op->operand = (uint64_t)cursor_signed_varint(&in);
            break;
        case DW_OP_constu:
        case DW_OP_plus_uconst:
            op->operand = cursor_varint(&in);
            break;
        case DW_OP_const1u ... DW_OP_const8s: {
            const unsigned kind = op->code - DW_OP_const1u;
            const size_t width = kind < 2 ? 1 : kind < 4 ? 2 : kind < 6 ? 4 : 8;
            op->operand = kind % 2 ? (uint64_t)cursor_signed(&in, width) : cursor_fixed(&in, width);
            break;
        }
        case DW_OP_lit0 ... DW_OP_lit31:
        case DW_OP_and ... DW_OP_plus:
        case DW_OP_shl ... DW_OP_xor:
        case DW_OP_deref:
            break;
        default:
            return 0;
        }
    }
    return in.left || in.failed ? 0 : count;
}

bool expr_evaluate(const struct expr_op *ops, size_t count, const struct frame_state *state,
                   uint64_t cfa, uint64_t *result)
{
    struct machine machine = {.state = state, .cfa = cfa};
    size_t next = 0;
    for (int steps = 0; next < count && !machine.failed && steps < MAX_STEPS; steps++) {
        const struct expr_op *op = &ops[next++];
        if (op->code != DW_OP_skip && op->code != DW_OP_bra)
            execute(&machine, op);
        else if (op->code == DW_OP_skip || pop(&machine))
            next = branch_target(ops, count, op);
    }
    *result = pop(&machine);
    return next == count && !machine.failed;
}

/* Just enough of x86-64 to tell each instruction's length, and what it does to the stack. */
#include "format/arch/x86_64.h"

#include "format/arch/arch.h"

/* The hardware's register numbers. */
enum {
    SP = 4,
    FP = 5,
};

enum {
    MAX_LENGTH = 15,
    REX_W = 8,
    REX_R = 4,
    REX_X = 2,
    REX_B = 1,
};

struct parts {
    unsigned map; /* 0 for one-byte opcodes, 1 after 0f, 2 after 0f 38, 3 after 0f 3a; and a
                     vector's own */
    uint8_t opcode, rex;
    bool is_vector, short_operand, short_address, repeats;
    bool has_high_registers; /* APX's, from r16 on */
    unsigned mode, reg, base;
    bool has_index, relative_to_pc;
    int64_t displacement, immediate;
};

/*
 * What follows each opcode. '.' nothing, 'm' a ModRM operand, 'b', 'w' and 'z' an immediate of 1, 2
 * or operand-size bytes, 'B', 'W' and 'Z' ModRM and an immediate, 'd' a 4-byte offset, 'q' an
 * immediate that may be 8 bytes, 'a' an address, 'e' 3 bytes, 't' as test's group has it, 'x'
 * invalid.
 */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "xxxxxxxxxxxxxxxx"
                                     "................"
                                     "xxxmxxxxzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZxBmmmmmmmmmmmm"
                                     "..........x....."
                                     "aaaa....bz......"
                                     "bbbbbbbbqqqqqqqq"
                                     "BBw.xxBZe.w..bx."
                                     "mmmmxxx.mmmmmmmm"
                                     "bbbbbbbbddxb...."
                                     "x.xx..tt......mm";
static const char two_byte_forms[] = "mmmmx.....x.xm.B"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmxxxxmmmmmmmm"
                                     "......x.xxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmmmmmmm"
                                     "dddddddddddddddd"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBmmm...mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";
_Static_assert(sizeof one_byte_forms == 257 && sizeof two_byte_forms == 257,
               "one letter an opcode");

static void read_opcode(struct cursor *code, struct parts *parts)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                       0x66, 0x67, 0xf0, 0xf2, 0xf3};
    uint8_t byte = cursor_u8(code);
    for (int i = 0;
         i < MAX_LENGTH && ((byte & 0xf0) == 0x40 || memchr(prefixes, byte, sizeof prefixes));
         i++) {
        parts->rex = (byte & 0xf0) == 0x40 ? byte : 0;
        parts->short_operand |= byte == 0x66;
        parts->repeats |= byte == 0xf2;
        parts->short_address |= byte == 0x67;
        byte = cursor_u8(code);
    }
    /* AMD's XOP shares its first byte with pop. */
    const bool is_xop = byte == 0x8f && code->left && (*code->at & 0x1f) >= 8;
    parts->is_vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62 || is_xop;
    if (parts->is_vector) {
        const uint8_t first = cursor_u8(code);
        parts->map = byte == 0xc5 ? 1 : first & (byte == 0x62 ? 0x07 : 0x1f);
        const uint8_t second = byte == 0xc5 ? 0 : cursor_u8(code);
        cursor_take(code, byte == 0x62 ? 1 : 0);
        parts->short_operand = parts->map == 4 && (second & 0x83) == 1;
        byte = cursor_u8(code);
    } else if (byte == 0xd5) {
        const uint8_t rex2 = cursor_u8(code);
        parts->map = rex2 >> 7;
        parts->rex = rex2 & 0x0f;
        parts->has_high_registers = rex2 & 0x70;
        byte = cursor_u8(code);
    } else if (byte == 0x0f) {
        byte = cursor_u8(code);
        parts->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
        byte = parts->map == 1 ? byte : cursor_u8(code);
    }
    parts->opcode = byte;
}

static void read_operand(struct cursor *code, struct parts *parts)
{
    const uint8_t modrm = cursor_u8(code);
    parts->mode = modrm >> 6;
    parts->reg = (modrm >> 3 & 7) | (parts->rex & REX_R ? 8 : 0);
    unsigned base = modrm & 7;
    parts->relative_to_pc = parts->mode == 0 && base == FP;
    if (parts->mode != 3 && base == SP) {
        const uint8_t sib = cursor_u8(code);
        parts->has_index = (sib >> 3 & 7) != SP || parts->rex & REX_X;
        base = sib & 7;
    }
    const bool no_base = parts->mode == 0 && base == FP;
    parts->base = no_base ? NO_REGISTER : base | (parts->rex & REX_B ? 8 : 0);
    if (parts->mode == 1 || parts->mode == 2 || no_base)
        parts->displacement = cursor_signed(code, parts->mode == 1 ? 1 : 4);
}

/* APX's map 4 has arithmetic with three operands, mostly under its one-byte opcodes. */
static char form_in_map_4(uint8_t opcode)
{
    const char form = one_byte_forms[opcode];
    return opcode == 0x24 || opcode == 0x2c ? 'B' : strchr("BZt", form) ? form : 'm';
}

static char form_of(const struct parts *parts)
{
    switch (parts->map) {
    case 0:
        return parts->is_vector ? 'x' : one_byte_forms[parts->opcode];
    case 1:
        /* extrq and insertq have two immediates. */
        if (parts->opcode == 0x78 && !parts->is_vector && (parts->short_operand || parts->repeats))
            return 'W';
        return two_byte_forms[parts->opcode];
    case 2:
    case 5:
    case 6:
    case 9:
        return 'm';
    case 3:
    case 8:
        return 'B';
    case 4:
        return form_in_map_4(parts->opcode);
    case 7:
    case 10:
        return 'Z';
    default:
        return 'x';
    }
}

static bool read_parts(struct cursor *code, struct parts *parts)
{
    read_opcode(code, parts);
    char form = form_of(parts);
    if (strchr("mBWZt", form))
        read_operand(code, parts);
    if (form == 't')
        form = (parts->reg & 7) > 1 ? '.' : parts->opcode == 0xf6 ? 'b' : 'z';

    const size_t operand_size = parts->short_operand && !(parts->rex & REX_W) ? 2 : 4;
    size_t size = 0;
    switch (form) {
    case 'b':
    case 'B':
        size = 1;
        break;
    case 'w':
    case 'W':
        size = 2;
        break;
    case 'e':
        size = 3;
        break;
    case 'd':
        size = 4;
        break;
    case 'z':
    case 'Z':
        size = operand_size;
        break;
    case 'q':
        size = parts->rex & REX_W ? 8 : operand_size;
        break;
    case 'a':
        size = parts->short_address ? 4 : 8;
        break;
    default:
        break;
    }
    parts->immediate = size ? cursor_signed(code, size) : 0;
    return form != 'x' && !code->failed;
}

static uint8_t dwarf_number(unsigned hardware_number)
{
    static const uint8_t first_eight[] = {X86_RAX, X86_RCX, X86_RDX, X86_RBX,
                                          X86_RSP, X86_RBP, X86_RSI, X86_RDI};
    return hardware_number < 8 ? first_eight[hardware_number] : (uint8_t)hardware_number;
}

#define DOES(...) ((struct instruction){__VA_ARGS__})

static struct instruction writes_register(unsigned number)
{
    return DOES(.effect = number == SP   ? EFFECT_SP_UNKNOWN
                          : number == FP ? EFFECT_FP_UNKNOWN
                                         : EFFECT_NONE);
}

/* mov and lea: `to` = `from` + offset. */
static struct instruction copies(const struct parts *parts, unsigned to, unsigned from,
                                 int64_t offset)
{
    if (!(parts->rex & REX_W) || parts->has_index)
        return writes_register(to);
    if (to == SP && (from == SP || from == FP))
        return DOES(.effect = from == SP ? EFFECT_MOVE_SP : EFFECT_SP_FROM_FP, .amount = offset);
    return to == FP && from == SP ? DOES(.effect = EFFECT_FP_FROM_SP, .amount = offset)
                                  : writes_register(to);
}

static struct instruction effect_of_move(const struct parts *parts)
{
    const bool to_register = parts->opcode == 0x8b;
    if (parts->mode == 3)
        return to_register ? copies(parts, parts->reg, parts->base, 0)
                           : copies(parts, parts->base, parts->reg, 0);
    if (parts->base == SP && !parts->has_index && parts->rex & REX_W && parts->reg != SP)
        return DOES(.effect = to_register ? EFFECT_LOAD : EFFECT_STORE,
                    .reg = dwarf_number(parts->reg), .amount = parts->displacement);
    return writes_register(to_register ? parts->reg : NO_REGISTER);
}

/* The group of add, or, adc, sbb, and, sub, xor and cmp with a constant. */
static struct instruction effect_of_arithmetic(const struct parts *parts)
{
    enum {
        ADD = 0,
        SUB = 5,
        CMP = 7,
    };
    const unsigned operation = parts->reg & 7;
    if (parts->mode != 3 || operation == CMP)
        return DOES(0);
    if (parts->base == SP && (operation == ADD || operation == SUB))
        return DOES(.effect = EFFECT_MOVE_SP,
                    .amount = operation == ADD ? parts->immediate : -parts->immediate);
    return writes_register(parts->base);
}

static struct instruction effect_of_group_ff(const struct parts *parts)
{
    switch (parts->reg & 7) {
    case 2:
        return DOES(.effect = EFFECT_CALL_INDIRECT,
                    .amount = parts->relative_to_pc ? parts->displacement : 0);
    case 4:
        return DOES(.effect =
                        parts->relative_to_pc ? EFFECT_JUMP_THROUGH_SLOT : EFFECT_JUMP_INDIRECT);
    case 6:
        return DOES(.effect = EFFECT_PUSH, .reg = NO_REGISTER);
    default:
        return DOES(0);
    }
}

static struct instruction effect_of(const struct parts *parts)
{
    const unsigned named = (parts->opcode & 7) | (parts->rex & REX_B ? 8 : 0);
    switch (parts->is_vector ? UINT32_MAX : parts->map << 8 | parts->opcode) {
    case 0x50 ... 0x57:
        return DOES(.effect = EFFECT_PUSH, .reg = dwarf_number(named));
    case 0x58 ... 0x5f:
        return named == SP ? writes_register(SP)
                           : DOES(.effect = EFFECT_POP, .reg = dwarf_number(named));
    case 0x68:
    case 0x6a:
    case 0x9c:
        return DOES(.effect = EFFECT_PUSH, .reg = NO_REGISTER);
    case 0x8f:
    case 0x9d:
        return DOES(.effect = EFFECT_POP, .reg = NO_REGISTER);
    case 0x81:
    case 0x83:
        return effect_of_arithmetic(parts);
    case 0x01:
    case 0x09:
    case 0x21:
    case 0x29:
    case 0x31:
    case 0xc7:
        return writes_register(parts->mode == 3 ? parts->base : NO_REGISTER);
    case 0x03:
    case 0x0b:
    case 0x23:
    case 0x2b:
    case 0x33:
    case 0x63:
    case 0x140 ... 0x14f:
        return writes_register(parts->reg);
    case 0x87:
        return writes_register(parts->mode == 3 && parts->base == SP ? SP : parts->reg);
    case 0x91 ... 0x97:
    case 0xb8 ... 0xbf:
        return writes_register(named);
    case 0x89:
    case 0x8b:
        return effect_of_move(parts);
    case 0x8d:
        return copies(parts, parts->reg, parts->base, parts->displacement);
    case 0xc8:
        return writes_register(SP);
    case 0xc9:
        return DOES(.effect = EFFECT_LEAVE);
    case 0xc2:
    case 0xc3:
        return DOES(.effect = EFFECT_RETURN);
    case 0xe8:
        return DOES(.effect = EFFECT_CALL, .amount = parts->immediate);
    case 0xe9:
    case 0xeb:
        return DOES(.effect = EFFECT_JUMP, .amount = parts->immediate);
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case 0x180 ... 0x18f:
        return DOES(.effect = EFFECT_BRANCH, .amount = parts->immediate);
    case 0xff:
        return effect_of_group_ff(parts);
    case 0xca:
    case 0xcb:
    case 0xcc:
    case 0xcf:
    case 0xf4:
    case 0x10b:
    case 0x1b9:
        return DOES(.effect = EFFECT_TRAP);
    default:
        return DOES(0);
    }
}

bool x86_64_decode(struct cursor code, struct instruction *instruction)
{
    const size_t size = code.left;
    struct parts parts = {0};
    if (!read_parts(&code, &parts) || size - code.left > MAX_LENGTH)
        return false;
    *instruction = effect_of(&parts);
    /* Unwinding does not track those registers, whose low bits read as others. */
    if (parts.has_high_registers && instruction->effect < EFFECT_CALL) {
        const bool moves_sp =
            instruction->effect == EFFECT_PUSH || instruction->effect == EFFECT_POP;
        *instruction =
            DOES(.effect = moves_sp ? instruction->effect : EFFECT_NONE, .reg = NO_REGISTER);
    }
    instruction->length = (uint8_t)(size - code.left);
    return true;
}

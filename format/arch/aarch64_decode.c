/* What each A64 instruction does to the stack. Register 31 is sp only where that is said. */
#include "format/arch/aarch64.h"

#define DOES(...) ((struct instruction){__VA_ARGS__})
#define NOTHING DOES(.effect = EFFECT_NONE)

static uint8_t destination_of(uint32_t word)
{
    return (uint8_t)a64_field(word, 0, 5);
}

static uint8_t source_of(uint32_t word)
{
    return (uint8_t)a64_field(word, 5, 5);
}

static struct instruction writes(uint8_t reg)
{
    return DOES(.effect = reg == A64_FP ? EFFECT_FP_UNKNOWN : EFFECT_NONE);
}

static struct instruction writes_register_or_sp(uint8_t reg)
{
    return reg == A64_SP ? DOES(.effect = EFFECT_SP_UNKNOWN) : writes(reg);
}

static struct instruction goes(enum effect effect, int64_t instructions)
{
    return DOES(.effect = effect, .amount = (instructions - 1) * A64_INSTRUCTION_SIZE);
}

static struct instruction goes_by_register(uint32_t word)
{
    const uint8_t reg = source_of(word);
    switch (a64_field(word, 21, 3)) {
    case 1:
        return DOES(.effect = EFFECT_CALL_INDIRECT);
    case 2: /* retaa and retab name no register */
        return DOES(.effect = EFFECT_RETURN, .reg = reg == 31 ? A64_LR : reg);
    default: /* stubs, veneers and tail calls go through these two */
        return DOES(.effect = reg == A64_X16 || reg == A64_X17 ? EFFECT_JUMP_THROUGH_SLOT
                                                               : EFFECT_JUMP_INDIRECT,
                    .reg = A64_LR);
    }
}

static struct instruction decode_branch(uint32_t word)
{
    if ((word & 0x7c000000) == 0x14000000)
        return goes(word >> 31 ? EFFECT_CALL : EFFECT_JUMP, a64_signed_field(word, 0, 26));
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.eq, cbz */
        return goes(EFFECT_BRANCH, a64_signed_field(word, 5, 19));
    if ((word & 0x7e000000) == 0x36000000) /* tbz */
        return goes(EFFECT_BRANCH, a64_signed_field(word, 5, 14));
    if ((word & 0xfe000000) == 0xd6000000)
        return goes_by_register(word);
    const bool traps = (word & 0xffe0001f) == 0xd4200000 || (word & 0xffe0001f) == 0xd4400000;
    return traps ? DOES(.effect = EFFECT_TRAP) : NOTHING;
}

static struct instruction decode_addition(uint32_t word)
{
    const uint8_t to = destination_of(word), from = source_of(word);
    const int64_t size = (int64_t)a64_field(word, 10, 12) << 12 * a64_field(word, 22, 1);
    const int64_t amount = a64_field(word, 30, 1) ? -size : size;
    if (to == A64_SP && (from == A64_SP || from == A64_FP))
        return DOES(.effect = from == A64_SP ? EFFECT_MOVE_SP : EFFECT_SP_FROM_FP,
                    .amount = amount);
    if (to == A64_FP && from == A64_SP)
        return DOES(.effect = EFFECT_FP_FROM_SP, .amount = amount);
    return writes_register_or_sp(to);
}

static struct instruction decode_with_immediate(uint32_t word)
{
    const uint8_t to = destination_of(word);
    if ((word & 0xbf800000) == 0x91000000)
        return decode_addition(word);
    if ((word & 0x1f800000) == 0x12000000 && a64_field(word, 29, 2) != 3) /* and, orr, eor */
        return writes_register_or_sp(to);
    /* Of the moves, only a movz of less than 32 bits leaves a value that is followed. */
    if ((word & 0x1f800000) != 0x12800000 || to <= A64_X8 || to > A64_X17)
        return writes(to);
    const int64_t value = (int64_t)a64_field(word, 5, 16) << 16 * a64_field(word, 21, 1);
    return DOES(.effect = EFFECT_SET_CONSTANT, .reg = to,
                .amount = (word & 0x60400000) == 0x40000000 ? value : 0);
}

static struct instruction decode_with_registers(uint32_t word)
{
    const uint8_t to = destination_of(word);
    if ((word & 0xffffffe0) == 0xaa1e03e0 && to < A64_FP) /* mov xN, x30 */
        return DOES(.effect = EFFECT_COPY_LINK, .reg = to);
    if ((word & 0xbfe0ffff) == 0x8b2063ff) /* add or sub sp, sp, xN */
        return DOES(.effect = EFFECT_MOVE_SP_BY_REGISTER, .reg = (uint8_t)a64_field(word, 16, 5),
                    .amount = a64_field(word, 30, 1) ? -1 : 1);
    return (word & 0x3fe00000) == 0x0b200000 ? writes_register_or_sp(to) : writes(to);
}

enum indexing {
    INDEX_AFTER = 1,
    INDEX_BEFORE = 3,
};

struct access {
    bool loads, is_pair;
    bool is_general; /* of the registers; not of vectors */
    bool is_whole;   /* all 64 bits of each */
    unsigned indexing;
    int64_t offset;
};

static struct instruction describe_access(uint32_t word, struct access access)
{
    const uint8_t base = source_of(word), first = destination_of(word);
    const uint8_t second = access.is_pair ? (uint8_t)a64_field(word, 10, 5) : NO_REGISTER;
    const bool moves_base = access.indexing == INDEX_AFTER || access.indexing == INDEX_BEFORE;
    if (base != A64_SP) {
        const bool loads_fp =
            access.loads && access.is_general && (first == A64_FP || second == A64_FP);
        return writes(loads_fp ? A64_FP : moves_base ? base : 0);
    }
    const int64_t sp_change = moves_base ? access.offset : 0;
    if (!access.is_general || !access.is_whole)
        return DOES(.effect = sp_change ? EFFECT_MOVE_SP : EFFECT_NONE, .amount = sp_change);
    return DOES(.effect = access.loads ? EFFECT_LOAD : EFFECT_STORE, .reg = first,
                .is_pair = access.is_pair, .second_reg = second,
                .amount = access.indexing == INDEX_AFTER ? 0 : access.offset,
                .sp_change = (int32_t)sp_change);
}

static struct instruction decode_pair(uint32_t word)
{
    const bool is_vector = a64_field(word, 26, 1), loads = a64_field(word, 22, 1);
    const unsigned kind = word >> 30;
    const int64_t scale = is_vector ? 4 << kind : kind == 2 ? 8 : kind == 1 && !loads ? 16 : 4;
    return describe_access(word, (struct access){.loads = loads,
                                                 .is_pair = true,
                                                 .is_general = !is_vector,
                                                 .is_whole = kind == 2,
                                                 .indexing = a64_field(word, 23, 2),
                                                 .offset = scale * a64_signed_field(word, 15, 7)});
}

static struct instruction decode_access(uint32_t word)
{
    if ((word & 0x3a000000) == 0x28000000)
        return decode_pair(word);
    if ((word & 0xbe8003e0) == 0x0c8003e0) /* ld1 or st1 that moves sp on */
        return DOES(.effect = EFFECT_SP_UNKNOWN);
    const bool is_scaled = (word & 0x3b000000) == 0x39000000;
    const unsigned operation = a64_field(word, 22, 2);
    const bool is_general = !a64_field(word, 26, 1);
    if (!is_scaled && (word & 0x3b200000) != 0x38000000)
        return is_general && operation ? writes(destination_of(word)) : NOTHING;
    return describe_access(
        word, (struct access){.loads = operation != 0,
                              .is_general = is_general,
                              .is_whole = word >> 30 == 3 && operation < 2,
                              .indexing = is_scaled ? 0 : a64_field(word, 10, 2),
                              .offset = is_scaled ? (int64_t)a64_field(word, 10, 12) << (word >> 30)
                                                  : a64_signed_field(word, 12, 9)});
}

static struct instruction decode_word(uint32_t word)
{
    if ((word & 0x1c000000) == 0x14000000)
        return decode_branch(word);
    if ((word & 0x1c000000) == 0x10000000)
        return decode_with_immediate(word);
    if ((word & 0x0e000000) == 0x0a000000)
        return decode_with_registers(word);
    if ((word & 0x0a000000) == 0x08000000)
        return decode_access(word);
    if ((word & 0xffa0f000) == 0x04205000) /* addvl and addpl: the vector's length is not known */
        return writes_register_or_sp(destination_of(word));
    return word >> 16 ? NOTHING : DOES(.effect = EFFECT_TRAP);
}

bool aarch64_decode(struct cursor code, struct instruction *instruction)
{
    *instruction = decode_word(cursor_u32(&code));
    instruction->length = A64_INSTRUCTION_SIZE;
    return !code.failed;
}

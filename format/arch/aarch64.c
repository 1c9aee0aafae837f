#include "format/arch/aarch64.h"

#include <elf.h>

#include "config.h"
#include "format/arch/aarch64_syscalls.h"

#ifdef HAVE_CAPSTONE
#include <capstone.h>
#endif

_Static_assert(A64_PC < MAX_REGISTERS, "samples must have room for every register");

static const uint8_t dwarf_by_perf_register[A64_PC + 1] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12,     13,     14,     15,     16,
    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, A64_FP, A64_LR, A64_SP, A64_PC,
};

#ifndef R_AARCH64_IRELATIVE
#define R_AARCH64_IRELATIVE 1032
#endif

#define SIGNAL_FRAME_WORDS (sizeof(struct aarch64_signal_frame) / 8)

static bool find_signal_frame(const uint64_t *words, size_t count, uint64_t address, size_t *index,
                              struct signal_context *context)
{
    for (*index += (address + 8 * *index) % 16 != 0; *index + SIGNAL_FRAME_WORDS <= count;
         *index += 2) {
        const struct aarch64_signal_frame *frame =
            (const struct aarch64_signal_frame *)&words[*index];
        const uint64_t pc = frame->registers[A64_PC], sp = frame->registers[A64_SP];
        if (frame->flags || frame->link || frame->stack_size > UINT32_MAX || !pc ||
            pc % A64_INSTRUCTION_SIZE || !sp)
            continue;
        *context = (struct signal_context){
            .word_count = SIGNAL_FRAME_WORDS,
            .stack_start = frame->stack_start,
            .stack_size = frame->stack_size,
            .registers = {[A64_PC] = frame->registers[A64_PC],
                          [A64_SP] = sp,
                          [A64_FP] = frame->registers[A64_FP],
                          [A64_X28] = frame->registers[A64_X28]},
        };
        return true;
    }
    return false;
}

/* Every linker begins a stub with `adrp x16, page; ldr x17, [x16, offset]`, or `bti c` and that. */
static uint64_t stub_slot(struct cursor code, uint64_t address)
{
    uint32_t page = cursor_u32(&code);
    if (page == 0xd503245f) {
        page = cursor_u32(&code);
        address += A64_INSTRUCTION_SIZE;
    }
    const uint32_t load = cursor_u32(&code);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    const int64_t pages = 4 * a64_signed_field(page, 5, 19) + a64_field(page, 29, 2);
    return ((address >> 12) + (uint64_t)pages) * 4096 + 8 * (uint64_t)a64_field(load, 10, 12);
}

#ifdef HAVE_CAPSTONE
/* Branch protection puts these in most functions, and they are newer than Capstone 4. */
static const char *text_of(struct cursor code)
{
    static const struct {
        uint32_t word;
        const char *text;
    } known[] = {
        {0xd503233f, "paciasp"},    {0xd503237f, "pacibsp"},   {0xd50323bf, "autiasp"},
        {0xd50323ff, "autibsp"},    {0xd503219f, "autia1716"}, {0xd50321df, "autib1716"},
        {0xd50320ff, "xpaclri"},    {0xd65f0bff, "retaa"},     {0xd65f0fff, "retab"},
        {0xd503241f, "bti"},        {0xd503245f, "bti     c"}, {0xd503249f, "bti     j"},
        {0xd50324df, "bti     jc"},
    };
    const uint32_t word = cursor_u32(&code);
    for (size_t i = 0; i < ARRAY_SIZE(known); i++)
        if (known[i].word == word)
            return known[i].text;
    return NULL;
}
#endif

const struct arch arch_aarch64 = {
    .name = "arm64",
    .uname = "aarch64",
    .elf_machine = EM_AARCH64,

    .register_count = A64_PC + 1,
    .pc = A64_PC,
    .sp = A64_SP,
    .fp = A64_FP,
    .goroutine_register = A64_X28,
    .callee_saved = REGISTER_BIT(A64_FP + 1) - REGISTER_BIT(A64_X19),
    .return_column = A64_LR,
    .call_push_size = 0,
    .code_address_mask = (UINT64_C(1) << 48) - 1,
    .user_address_bits = 48,

    .syscall_names = aarch64_syscalls,
    .syscall_count = ARRAY_SIZE(aarch64_syscalls),
    .perf_registers = REGISTER_BIT(A64_PC + 1) - 1,
    .dwarf_by_perf_register = dwarf_by_perf_register,
    .find_signal_frame = find_signal_frame,

    .instruction_alignment = A64_INSTRUCTION_SIZE,
    .tls = {R_AARCH64_TLSDESC, R_AARCH64_TLS_DTPMOD, R_AARCH64_TLS_TPREL, true},
    .decode = aarch64_decode,
    .stubs = {.alignment = 8,
              .max_size = 24,
              .ifunc_relocation = R_AARCH64_IRELATIVE,
              .slot = stub_slot},
#ifdef HAVE_CAPSTONE
    .assembly = {.capstone_arch = CS_ARCH_ARM64,
                 .capstone_mode = CS_MODE_ARM,
                 .capstone_syntax = CS_OPT_SYNTAX_DEFAULT,
                 .text_of = text_of},
#endif
};

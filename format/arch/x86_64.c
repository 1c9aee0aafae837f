#include "format/arch/x86_64.h"

#include <elf.h>

#include "config.h"
#include "format/arch/x86_64_syscalls.h"
#include "format/base/text.h"

#ifdef HAVE_CAPSTONE
#include <capstone.h>
#endif

_Static_assert(X86_RIP < MAX_REGISTERS, "samples must have room for every register");

/* The kernel's numbers 9 to 15 are the flags and the segments. */
static const uint8_t dwarf_by_perf_register[] = {
    X86_RAX,       X86_RBX, X86_RCX, X86_RDX, X86_RSI, X86_RDI, X86_RBP, X86_RSP, X86_RIP,
    [16] = X86_R8, X86_R9,  X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15,
};

#define SIGNAL_FRAME_WORDS (sizeof(struct x86_64_signal_frame) / 8)

static bool find_signal_frame(const uint64_t *words, size_t count, uint64_t address, size_t *index,
                              struct signal_context *context)
{
    /* The frame is placed as if by a call, 8 bytes past a multiple of 16. */
    for (*index += (address + 8 * *index) % 16 == 0; *index + SIGNAL_FRAME_WORDS <= count;
         *index += 2) {
        const struct x86_64_signal_frame *frame =
            (const struct x86_64_signal_frame *)&words[*index];
        if (frame->link || frame->flags - 1 >= 7 || frame->stack_size > UINT32_MAX)
            continue;
        *context = (struct signal_context){
            .word_count = SIGNAL_FRAME_WORDS,
            .stack_start = frame->stack_start,
            .stack_size = frame->stack_size,
            .registers = {[X86_RIP] = frame->rip,
                          [X86_RSP] = frame->rsp,
                          [X86_RBP] = frame->rbp,
                          [X86_R14] = frame->r14},
        };
        return true;
    }
    return false;
}

static bool skip_bytes(struct cursor *code, const char *bytes)
{
    const size_t size = strlen(bytes);
    return code->left >= size && memcmp(code->at, bytes, size) == 0 && cursor_take(code, size);
}

/* Linkers lay stubs out in many ways, but each jumps through its slot. */
static uint64_t stub_slot(struct cursor code, uint64_t address)
{
    const size_t size = code.left;
    skip_bytes(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
    if (skip_bytes(&code, "\x41\xbb"))     /* mov $index, %r11d */
        cursor_u32(&code);
    skip_bytes(&code, "\xf2");          /* bnd */
    if (!skip_bytes(&code, "\xff\x25")) /* jmp *slot(%rip) */
        return 0;
    const int64_t displacement = cursor_signed(&code, 4);
    return code.failed ? 0 : address + (size - code.left) + (uint64_t)displacement;
}

#ifdef HAVE_CAPSTONE
/* Capstone 4 confuses the kinds of index register in AVX-512, and swaps some operands. */
static bool is_misread(const char *mnemonic, const char *operands)
{
    static const char *const swapped[] = {"vpmovm2", "vpperm", NULL};
    if (CS_API_MAJOR < 5 && text_starts_with_any(mnemonic, swapped))
        return true;
    const char *address = strchr(operands, '(');
    const bool has_vector_index = address && memmem(address, strcspn(address, ")"), "mm", 2);
    return has_vector_index != (strstr(mnemonic, "gather") || strstr(mnemonic, "scatter"));
}
#endif

const struct arch arch_x86_64 = {
    .name = "x86-64",
    .uname = "x86_64",
    .elf_machine = EM_X86_64,

    .register_count = X86_RIP + 1,
    .pc = X86_RIP,
    .sp = X86_RSP,
    .fp = X86_RBP,
    .goroutine_register = X86_R14,
    .callee_saved = REGISTER_BIT(X86_RBX) | REGISTER_BIT(X86_RBP) | REGISTER_BIT(X86_R12) |
                    REGISTER_BIT(X86_R13) | REGISTER_BIT(X86_R14) | REGISTER_BIT(X86_R15),
    .return_column = X86_RIP,
    .call_push_size = 8,
    .code_address_mask = UINT64_MAX,
    .user_address_bits = 47,

    .syscall_names = x86_64_syscalls,
    .syscall_count = ARRAY_SIZE(x86_64_syscalls),
    .perf_registers = 0xff01ff,
    .dwarf_by_perf_register = dwarf_by_perf_register,
    .find_signal_frame = find_signal_frame,

    .instruction_alignment = 1,
    .tls = {R_X86_64_TLSDESC, R_X86_64_DTPMOD64, R_X86_64_TPOFF64, false},
    .decode = x86_64_decode,
    .stubs = {.alignment = 8,
              .max_size = 16,
              .ifunc_relocation = R_X86_64_IRELATIVE,
              .slot = stub_slot},
#ifdef HAVE_CAPSTONE
    .assembly = {.capstone_arch = CS_ARCH_X86,
                 .capstone_mode = CS_MODE_64,
                 .capstone_syntax = CS_OPT_SYNTAX_ATT,
                 .intel_syntax = CS_OPT_SYNTAX_INTEL,
                 .is_misread = is_misread},
#endif
};

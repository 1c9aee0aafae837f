#include "unwind/x86_64.h"

#include "format/arch/x86_64.h"
#include "format/event/event.h"

static const struct unwind_rule frame_pointer_rule = {
    .guessed = true,
    .recipe_count = 2,
    .cfa = {.base = X86_RBP, .offset = 16},
    .recipes = {{.target = X86_RIP, .base = BASE_CFA, .load = true, .offset = -8},
                {.target = X86_RBP, .base = BASE_CFA, .load = true, .offset = -16}},
};

static const struct unwind_rule bare_rule = {
    .guessed = true,
    .recipe_count = 1,
    .cfa = {.base = X86_RSP, .offset = 8},
    .recipes = {{.target = X86_RIP, .base = BASE_CFA, .load = true, .offset = -8}},
};

static const struct unwind_rule half_built_rule = {
    .guessed = true,
    .recipe_count = 1,
    .cfa = {.base = X86_RSP, .offset = 16},
    .recipes = {{.target = X86_RIP, .base = BASE_CFA, .load = true, .offset = -8}},
};

/* The first instruction that touches the stack tells. Checks before it are taken to pass. */
static uint32_t unfinished_frame(struct cursor code)
{
    struct instruction instruction;
    for (; x86_64_decode(code, &instruction); cursor_take(&code, instruction.length)) {
        struct instruction next = {0};
        x86_64_decode(cursor_at(code, instruction.length), &next);
        const bool opens_frame = instruction.effect == EFFECT_PUSH && instruction.reg == X86_RBP &&
                                 next.effect == EFFECT_FP_FROM_SP;
        if (opens_frame || instruction.effect == EFFECT_RETURN)
            return SAMPLE_RETURN_AS_CALLED;
        if (instruction.effect == EFFECT_FP_FROM_SP && instruction.amount == 0)
            return SAMPLE_RETURN_ABOVE_SP;
        /* A store below the stack pointer tests for overflow. */
        if (instruction.effect != EFFECT_NONE && instruction.effect != EFFECT_BRANCH &&
            !(instruction.effect == EFFECT_STORE && instruction.amount < 0))
            break;
    }
    return 0;
}

/* The handler has returned, so the stack pointer is just past the frame's return address. */
#define IN_FRAME(reg, field)                                                                       \
    {                                                                                              \
        .target = (reg), .base = X86_RSP, .load = true,                                            \
        .offset = offsetof(struct x86_64_signal_frame, field) - 8                                  \
    }

static const struct unwind_rule signal_frame_rule = {
    .signal_frame = true,
    .recipe_count = 8,
    .cfa = IN_FRAME(0, rsp),
    .recipes = {IN_FRAME(X86_RIP, rip), IN_FRAME(X86_R10, r10), IN_FRAME(X86_R12, r12),
                IN_FRAME(X86_R13, r13), IN_FRAME(X86_R14, r14), IN_FRAME(X86_R15, r15),
                IN_FRAME(X86_RBP, rbp), IN_FRAME(X86_RBX, rbx)},
};

#define BEGINS_WITH(code, bytes)                                                                   \
    ((code).left >= sizeof(bytes) - 1 && memcmp((code).at, bytes, sizeof(bytes) - 1) == 0)

/* mov $SYS_rt_sigreturn, %rax or %eax; syscall */
static const struct unwind_rule *signal_return_rule(struct cursor code)
{
    return BEGINS_WITH(code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") ||
                   BEGINS_WITH(code, "\xb8\x0f\0\0\0\x0f\x05")
               ? &signal_frame_rule
               : NULL;
}

/* What musl's clone does after the thread's function: the exit call, with its result. */
static bool ends_thread(struct cursor code)
{
    return BEGINS_WITH(code, "\x89\xc7\x31\xc0\xb0\x3c\x0f\x05");
}

static enum call_kind call_before(struct cursor before, int64_t *distance)
{
    enum call_kind kind = CALL_NONE;
    for (size_t size = 2; size <= before.left && kind != CALL_DIRECT; size++) {
        const struct cursor code = cursor_at(before, before.left - size);
        struct instruction call;
        if ((code.at[0] != 0xe8 && code.at[0] != 0xff) || !x86_64_decode(code, &call) ||
            call.length != size)
            continue;
        *distance = call.amount;
        kind = call.effect == EFFECT_CALL            ? CALL_DIRECT
               : call.effect == EFFECT_CALL_INDIRECT ? CALL_INDIRECT
                                                     : kind;
    }
    return kind;
}

const struct unwind_cpu unwind_x86_64 = {
    .arch = &arch_x86_64,
    .frame_pointer_rule = &frame_pointer_rule,
    .bare_rule = &bare_rule,
    .entry_rule = &bare_rule,
    .half_built_rule = &half_built_rule,
    .unfinished_frame = unfinished_frame,
    .signal_return_rule = signal_return_rule,
    .ends_thread = ends_thread,
    .call_before = call_before,
};

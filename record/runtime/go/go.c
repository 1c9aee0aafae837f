#include "record/runtime/go/go.h"

#include "record/proc/memory.h"

/* Goroutines and their stacks come from one heap, which grows from one place. */
#define HEAP_REACH (UINT64_C(1) << 40)

/* A goroutine begins with the limits of its stack. */
static struct stack_span stack_of(uint32_t tid, uint64_t goroutine)
{
    struct stack_span stack;
    if (!may_be_pointer(goroutine) ||
        memory_read(tid, goroutine, &stack, sizeof stack) != sizeof stack)
        return (struct stack_span){0};
    const uint64_t size = stack.end - stack.start;
    const bool plausible =
        size >= 2 * KIB && size <= 1024 * MIB && is_power_of_two(size) && stack.end % KIB == 0;
    return plausible ? stack : (struct stack_span){0};
}

/*
 * The vDSO may have pushed the goroutine's register in order to use it. Stale goroutines may lie
 * near it on the stack, but only the true one's stack holds the frame that called the vDSO.
 */
static struct stack_span stack_of_pushed(uint32_t tid, const uint64_t registers[MAX_REGISTERS])
{
    const uint64_t sp = registers[arch_native()->sp];
    uint64_t words[32], frame = registers[arch_native()->fp];
    if (!frame || memory_read(tid, sp, words, sizeof words) != sizeof words)
        return (struct stack_span){0};
    for (int depth = 0; depth < 4 && frame - sp < sizeof words; depth++)
        frame = words[(frame - sp) / 8];
    /* Just above the stack pointer, it is the frame of some C function on the same stack. */
    for (size_t i = 0; i < ARRAY_SIZE(words) && frame - sp > 64 * KIB; i++) {
        if (words[i] - frame + HEAP_REACH > 2 * HEAP_REACH)
            continue;
        const struct stack_span stack = stack_of(tid, words[i]);
        if (stack_span_holds(stack, frame))
            return stack;
    }
    return (struct stack_span){0};
}

static struct stack_span find_goroutine_stack(uint32_t tid, const uint64_t registers[MAX_REGISTERS])
{
    const struct stack_span running = stack_of(tid, registers[arch_native()->goroutine_register]);
    return running.end ? running : stack_of_pushed(tid, registers);
}

const struct runtime_ops go_ops = {.find_task_stack = find_goroutine_stack};

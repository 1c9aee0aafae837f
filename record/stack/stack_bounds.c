#include "record/stack/stack_bounds.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "record/proc/memory_map.h"

/* Forgetting everything now and then covers exited threads, reused IDs and remapped memory. */
#define CACHE_LIFETIME (5 * SECOND)

/* The kernel keeps this much free below the main stack, for it to grow into. */
#define MAIN_STACK_GAP MIB

struct known_stack {
    uint64_t start, end;
    bool end_is_top;
    bool is_threads_own;
};

/* A thread may alternate between its own stack and others. */
struct thread_stacks {
    struct known_stack recent[2];
};

void stack_bounds_deinit(struct stack_bounds *bounds)
{
    IDMAP_FOR (entry, &bounds->by_tid)
        free(entry->pointer);
    idmap_deinit(&bounds->by_tid);
}

/* glibc puts a thread's descriptor on top of its stack, and registers a list inside that. */
static uint64_t thread_descriptor(uint32_t tid)
{
    uint64_t list = 0;
    size_t size;
    return syscall(SYS_get_robust_list, tid, &list, &size) ? 0 : list & ~UINT64_C(7);
}

static int discover(uint32_t tid, uint64_t sp, struct known_stack *stack)
{
    struct stack_area area;
    const int code = memory_stack_area(tid, sp, &area);
    if (code)
        return code;
    *stack = (struct known_stack){area.start, area.end, area.is_main_stack || area.has_guard,
                                  area.is_main_stack};
    if (area.is_main_stack) {
        stack->start = excess(area.start, MAIN_STACK_GAP);
        return 0;
    }
    /*
     * The descriptor marks the top only of a stack that the C library made for the thread. The main
     * thread's descriptor is on the heap instead, where a fiber's stack may happen to lie below it.
     * So the area must look like a thread's: guarded, or large with the descriptor near its end.
     */
    const uint64_t descriptor = thread_descriptor(tid);
    const bool plausible =
        area.has_guard || (area.end - descriptor < 16 * KIB && area.end - area.start >= MIB);
    if (descriptor > sp && descriptor < area.end && plausible) {
        stack->end = descriptor;
        stack->end_is_top = stack->is_threads_own = true;
    }
    return 0;
}

static int find_known(struct stack_bounds *bounds, uint32_t tid, uint64_t sp,
                      struct known_stack *stack)
{
    struct thread_stacks *thread = idmap_get_pointer(&bounds->by_tid, tid);
    if (!thread) {
        thread = NEW(struct thread_stacks);
        idmap_put_pointer(&bounds->by_tid, tid, thread);
    }
    for (size_t i = 0; i < ARRAY_SIZE(thread->recent); i++) {
        *stack = thread->recent[i];
        if (sp >= stack->start && sp < stack->end)
            return 0;
    }
    const int code = discover(tid, sp, stack);
    if (!code) {
        thread->recent[1] = thread->recent[0];
        thread->recent[0] = *stack;
    }
    return code;
}

int stack_bounds_find(struct stack_bounds *bounds, uint32_t tid, uint64_t now,
                      const uint64_t registers[MAX_REGISTERS], task_stack_finder *find_task,
                      struct stack_top *top)
{
    if (now > bounds->expiry) {
        stack_bounds_deinit(bounds);
        bounds->expiry = now + CACHE_LIFETIME;
    }
    const uint64_t sp = registers[arch_native()->sp];
    struct known_stack stack;
    const int code = find_known(bounds, tid, sp, &stack);
    if (code)
        return code;
    const struct stack_span task = find_task ? find_task(tid, registers) : (struct stack_span){0};
    const bool is_on_task =
        stack_span_holds(task, sp) && task.start >= stack.start && task.end <= stack.end;
    const uint64_t end = is_on_task ? task.end : stack.end;
    /* A bound that moved with every sample would defeat the delta encoding, so it is rounded. */
    const uint64_t reach =
        stack.end_is_top || is_on_task ? MAX_REGION_BYTES : FOREIGN_STACK_BOUND + 64 * KIB;
    const uint64_t bound = (sp + reach) & ~(uint64_t)(64 * KIB - 1);
    *top = (struct stack_top){.address = MIN(end, bound),
                              .is_bound = bound < end,
                              .is_threads_own = stack.is_threads_own};
    if (!is_on_task)
        top->left_task =
            (struct stack_span){MAX(task.start, excess(task.end, FOREIGN_STACK_BOUND)), task.end};
    return 0;
}

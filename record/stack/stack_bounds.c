#include "record/stack/stack_bounds.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "record/proc/memory.h"
#include "record/proc/memory_map.h"

/* Forgetting everything now and then covers exited threads, reused IDs and remapped memory. */
#define CACHE_LIFETIME (5 * SECOND)

/* The kernel keeps this much free below the main stack, for it to grow into. */
#define MAIN_STACK_GAP MIB

#define GO_HEAP_START (UINT64_C(0xc0) << 32)

struct known_stack {
    uint64_t start, end;
    bool end_is_top;
    bool is_threads_own;
};

/* A thread may alternate between its own stack and others. */
struct thread_stacks {
    struct known_stack recent[2];
    bool runs_goroutines;
    uint32_t look_count;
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
    /* The main thread's descriptor is on the heap, where it tops nothing. */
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
    /* The first samples may come before the program has made its heap. */
    const uint32_t count = ++thread->look_count;
    if (!thread->runs_goroutines && (count & (count - 1)) == 0)
        thread->runs_goroutines = memory_read(tid, GO_HEAP_START, &(uint8_t){0}, 1) == 1;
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

/* Go keeps the running goroutine in r14, and that begins with the limits of its stack. */
static struct known_stack goroutine_stack(uint32_t tid, uint64_t goroutine)
{
    uint64_t limits[2];
    if (!goroutine || memory_read(tid, goroutine, limits, sizeof limits) != sizeof limits)
        return (struct known_stack){0};
    const uint64_t size = limits[1] - limits[0];
    const bool plausible =
        size >= 2 * KIB && size <= 1024 * MIB && (size & (size - 1)) == 0 && limits[1] % KIB == 0;
    return plausible ? (struct known_stack){.start = limits[0], .end = limits[1]}
                     : (struct known_stack){0};
}

static bool is_in_go_heap(uint64_t address)
{
    return address >> 32 == GO_HEAP_START >> 32;
}

/* The vDSO may have pushed r14 to use it. Its frame pointers tell the goroutine from stale ones. */
static struct known_stack pushed_goroutine_stack(uint32_t tid, const uint64_t *registers)
{
    const uint64_t sp = registers[arch_native()->sp];
    uint64_t words[32], frame = registers[arch_native()->fp];
    if (memory_read(tid, sp, words, sizeof words) != sizeof words)
        return (struct known_stack){0};
    for (int depth = 0; depth < 4 && frame - sp < sizeof words; depth++)
        frame = words[(frame - sp) / 8];
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        const struct known_stack stack =
            goroutine_stack(tid, is_in_go_heap(words[i]) ? words[i] : 0);
        if (frame >= stack.start && frame < stack.end)
            return stack;
    }
    return (struct known_stack){0};
}

int stack_bounds_find(struct stack_bounds *bounds, uint32_t tid, uint64_t now,
                      const uint64_t registers[MAX_REGISTERS], struct stack_top *top)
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
    struct thread_stacks *thread = idmap_get_pointer(&bounds->by_tid, tid);
    const bool may_be_go = !stack.end_is_top || thread->runs_goroutines;
    const struct known_stack running =
        may_be_go ? goroutine_stack(tid, registers[arch_native()->goroutine_register])
                  : (struct known_stack){0};
    const bool is_on_it = sp >= running.start && sp < running.end && running.start >= stack.start &&
                          running.end <= stack.end;
    const uint64_t goroutine = is_on_it ? running.end : 0;
    thread->runs_goroutines |= is_on_it;
    const uint64_t end = goroutine ? goroutine : stack.end;
    /* A bound that moved with every sample would defeat the delta encoding, so it is rounded. */
    const uint64_t reach =
        stack.end_is_top || goroutine ? MAX_REGION_BYTES : FOREIGN_STACK_BOUND + 64 * KIB;
    const uint64_t bound = (sp + reach) & ~(uint64_t)(64 * KIB - 1);
    *top = (struct stack_top){MIN(end, bound), bound < end, stack.is_threads_own, 0, 0};
    if (!is_on_it && thread->runs_goroutines) {
        const struct known_stack caller =
            running.end ? running : pushed_goroutine_stack(tid, registers);
        top->goroutine_start = MAX(caller.start, excess(caller.end, FOREIGN_STACK_BOUND));
        top->goroutine_end = caller.end;
    }
    return 0;
}

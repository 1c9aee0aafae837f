#include "record/stack/stack_bounds.h"

#include "format/base/clock.h"
#include "record/proc/memory_map.h"
#include "record/stack/own_stack.h"

/* Forgetting everything now and then covers exited threads, reused IDs and remapped memory. */
#define CACHE_LIFETIME (5 * SECOND)

#define FIRST_FRAMES_WORDS 32
#define MAX_SEGMENT_LEADS 3
#define MAX_SEGMENT_DISTANCE (4096 * MIB)

struct known_stack {
    struct stack_span span;
    bool end_is_top;
    bool is_threads_own;
    bool has_sought_earlier;
    struct stack_span earlier;
};

/* A thread may alternate between its own stack and others. */
struct thread_stacks {
    struct stack_span own;
    uint64_t frames_end; /* in that, or 0 */
    struct known_stack recent[2];
    struct task_clues clues;
    bool has_descriptor;
};

void stack_bounds_deinit(struct stack_bounds *bounds)
{
    IDMAP_FOR (entry, &bounds->by_tid)
        free(entry->pointer);
    idmap_deinit(&bounds->by_tid);
}

static struct known_stack as_own(struct stack_span span)
{
    return (struct known_stack){.span = span, .end_is_top = true, .is_threads_own = true};
}

static int discover(struct thread_stacks *thread, const struct event *sample, uint64_t sp,
                    struct known_stack *stack)
{
    struct stack_area area;
    const int code = memory_stack_area(sample->tid, sp, &area);
    if (code)
        return code;
    /* The main stack may have grown, or the thread have become another program's. */
    if (area.is_main_stack || !thread->own.end)
        thread->own = own_stack_of(sample->pid, sample->tid, &thread->frames_end);
    const struct stack_span own = thread->own;
    *stack = (struct known_stack){.span = {area.start, area.end}, .end_is_top = area.has_guard};
    if (stack_span_holds(own, sp)) {
        *stack = as_own(own);
    } else if (area.is_main_stack) {
        *stack = as_own(stack->span);
    } else if (own.end) { /* the two may share a mapping */
        stack->span.start = own.end <= sp ? MAX(area.start, own.end) : area.start;
        stack->span.end = own.start > sp ? MIN(area.end, own.start) : area.end;
    } else {
        /* Where a descriptor does not name its stack, the area must look like a thread's. */
        const uint64_t descriptor = thread_descriptor(sample->tid);
        const bool plausible =
            area.has_guard || (area.end - descriptor < 16 * KIB && area.end - area.start >= MIB);
        if (descriptor > sp && descriptor < area.end && plausible)
            *stack = as_own((struct stack_span){area.start, descriptor});
    }
    return 0;
}

static struct known_stack *recent_at(struct thread_stacks *thread, uint64_t sp)
{
    for (size_t i = 0; i < ARRAY_SIZE(thread->recent); i++)
        if (stack_span_holds(thread->recent[i].span, sp))
            return &thread->recent[i];
    return NULL;
}

static int find_known(struct thread_stacks *thread, const struct event *sample, uint64_t sp,
                      struct known_stack *stack)
{
    const struct known_stack *recent = recent_at(thread, sp);
    if (recent || stack_span_holds(thread->own, sp)) {
        *stack = recent ? *recent : as_own(thread->own);
        return 0;
    }
    const int code = discover(thread, sample, sp, stack);
    if (!code) {
        thread->recent[1] = thread->recent[0];
        thread->recent[0] = *stack;
    }
    return code;
}

static struct thread_stacks *thread_of(struct stack_bounds *bounds, uint32_t tid)
{
    struct thread_stacks *thread = idmap_get_pointer(&bounds->by_tid, tid);
    if (!thread) {
        thread = NEW(struct thread_stacks);
        idmap_put_pointer(&bounds->by_tid, tid, thread);
    }
    return thread;
}

/* A new thread runs a little before it has a descriptor, and what was found then is too little. */
static void notice_descriptor(struct thread_stacks *thread, uint32_t tid)
{
    if (!thread->own.end && !thread->has_descriptor && thread_descriptor(tid))
        *thread = (struct thread_stacks){.has_descriptor = true};
}

static void apply_tasks(const struct task_stacks *tasks, uint64_t sp, struct known_stack *stack,
                        struct stack_top *top)
{
    top->task_record = tasks->record;
    top->is_off_task = !stack_span_holds(tasks->task, sp);
    if (!top->is_off_task) {
        *stack = (struct known_stack){.span = tasks->task, .end_is_top = true};
        top->origin = tasks->system;
    } else if (stack_span_holds(tasks->system, sp)) {
        *stack = as_own(tasks->system);
        top->origin = tasks->task;
        top->resume = tasks->resume;
    } else {
        return;
    }
    top->way_back = tasks->way_back;
    top->is_foreign = false;
}

int stack_bounds_find(struct stack_bounds *bounds, const struct event *sample,
                      const uint64_t registers[MAX_REGISTERS], task_stack_finder *find_task,
                      struct stack_top *top)
{
    if (sample->time > bounds->expiry) {
        stack_bounds_deinit(bounds);
        bounds->expiry = sample->time + CACHE_LIFETIME;
    }
    struct thread_stacks *thread = thread_of(bounds, sample->tid);
    notice_descriptor(thread, sample->tid);
    const uint64_t sp = registers[arch_native()->sp];
    struct known_stack stack;
    const int code = find_known(thread, sample, sp, &stack);
    if (code)
        return code;
    *top = (struct stack_top){.is_foreign = thread->own.end && !stack.is_threads_own};
    top->way_back = top->origin = top->is_foreign ? thread->own : (struct stack_span){0};
    if (find_task) {
        thread->clues.own = thread->own;
        const struct task_stacks tasks =
            find_task(sample->tid, registers, stack.span.end, &thread->clues);
        apply_tasks(&tasks, sp, &stack, top);
    }
    /* A bound that moved with every sample would defeat the delta encoding, so it is rounded. */
    const uint64_t reach = stack.end_is_top ? MAX_REGION_BYTES : FOREIGN_STACK_BOUND + 64 * KIB;
    const uint64_t bound = (sp + reach) & ~(uint64_t)(64 * KIB - 1);
    top->address = MIN(stack.span.end, bound);
    top->is_bound = bound < stack.span.end;
    top->is_threads_own = stack.is_threads_own;
    if (top->address == thread->own.end && sp < thread->frames_end)
        top->frames_end = thread->frames_end;
    return 0;
}

static bool may_be_frame_elsewhere(const struct thread_stacks *thread,
                                   const struct known_stack *stack, uint64_t word)
{
    return word % 16 == 0 &&
           word - stack->span.end + MAX_SEGMENT_DISTANCE < 2 * MAX_SEGMENT_DISTANCE &&
           may_be_pointer(word) && !stack_span_holds(thread->own, word) &&
           (word < stack->span.start || word > stack->span.end);
}

struct stack_span stack_bounds_earlier_segment(struct stack_bounds *bounds, uint32_t tid,
                                               const struct stack_region *region, uint64_t fp)
{
    struct thread_stacks *thread = thread_of(bounds, tid);
    struct known_stack *stack = recent_at(thread, region->start);
    if (!stack || !stack->end_is_top || stack_region_end(region) != stack->span.end)
        return (struct stack_span){0};
    /* The switch keeps the old stack pointer in a register, which its callee may have saved. */
    const size_t count = MIN(region->word_count, (size_t)FIRST_FRAMES_WORDS);
    for (size_t i = 0, leads = 0;
         i <= count && leads < MAX_SEGMENT_LEADS && !stack->has_sought_earlier; i++) {
        const uint64_t word = i ? region->words[region->word_count - i] : fp;
        struct stack_area area;
        if (!may_be_frame_elsewhere(thread, stack, word))
            continue;
        leads++;
        if (!memory_stack_area(tid, word, &area) && area.has_guard) {
            stack->earlier = (struct stack_span){area.start, area.end};
            break;
        }
    }
    stack->has_sought_earlier = true;
    return stack->earlier;
}

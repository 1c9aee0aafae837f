/*
 * Go calls a goroutine "g" and a thread "m". A thread has a goroutine of its own, "g0", for the
 * stack that it runs the scheduler, C code and the vDSO on. Only the first words of both records
 * are the same in every version, so the rest is recognised by what it points to.
 */
#include "record/runtime/go/go.h"

#include "format/base/vec.h"
#include "record/proc/memory.h"
#include "record/runtime/go/goroutines.h"

#define GOROUTINE_ALIGNMENT 32

/* A thread's record has its signal goroutine among these words, and after it the running one. */
#define FIRST_GOROUTINE_WORD 8
#define WORKER_WORDS 28

/* Bounds on searching a stack for a goroutine, when no register has it. */
#define NEARBY_WORDS 64
#define MAX_SEARCH_BYTES MIB
#define MAX_LEADS 48
#define SEARCH_INTERVAL 32

#define MAX_CALLBACK_FRAME 64

/* Stacks come from one heap. Up to this size they are cut from aligned blocks. */
#define HEAP_REACH (UINT64_C(1) << 36)
#define STACK_BLOCK (32 * KIB)
#define MAX_GOROUTINE_STACK (UINT64_C(1) << 32)

struct goroutine {
    struct stack_span stack;
    uint64_t unused[4];
    uint64_t worker;
    uint64_t sp, pc, self, closure;
    uint64_t result_or_link, link; /* Go 1.25 dropped the first, which is 0 or 1 */
};

static struct resume_point resume_point_of(const struct goroutine *goroutine)
{
    const uint64_t link =
        goroutine->result_or_link > 1 ? goroutine->result_or_link : goroutine->link;
    return (struct resume_point){goroutine->sp, goroutine->pc,
                                 arch_has_link_register(arch_native()) ? link : 0};
}

static bool may_be_goroutine(uint64_t address)
{
    return may_be_pointer(address) && address % GOROUTINE_ALIGNMENT == 0;
}

static bool read_goroutine(uint32_t tid, uint64_t address, struct goroutine *goroutine)
{
    return may_be_pointer(address) &&
           memory_read(tid, address, goroutine, sizeof *goroutine) == sizeof *goroutine &&
           goroutine->stack.start < goroutine->stack.end && goroutine->stack.end % 8 == 0 &&
           may_be_pointer(goroutine->stack.start) &&
           (!goroutine->worker || may_be_pointer(goroutine->worker));
}

/* False unless the stack pointer is on one of that thread's stacks. */
static bool read_worker(uint32_t tid, uint64_t worker, uint64_t sp, struct task_clues *clues,
                        struct task_stacks *stacks)
{
    uint64_t words[WORKER_WORDS];
    struct goroutine each;
    if (!worker || memory_read(tid, worker, words, sizeof words) != sizeof words ||
        !read_goroutine(tid, words[0], &each) || each.worker != worker)
        return false;
    /* Of a stack that it did not make, Go has only a rough idea. */
    const bool is_own = each.stack.start < clues->own.end && each.stack.end > clues->own.start;
    *stacks = (struct task_stacks){.system = is_own ? clues->own : each.stack};
    uint64_t for_signals = 0;
    for (size_t i = FIRST_GOROUTINE_WORD; i < WORKER_WORDS; i++) {
        if (words[i] == words[0] || words[i] == for_signals || !may_be_goroutine(words[i]) ||
            !read_goroutine(tid, words[i], &each) || each.worker != worker)
            continue;
        if (for_signals)
            *stacks = (struct task_stacks){.task = each.stack,
                                           .system = stacks->system,
                                           .resume = resume_point_of(&each),
                                           .record = words[i]};
        else
            for_signals = words[i];
    }
    if (!stack_span_holds(stacks->system, sp) && !stack_span_holds(stacks->task, sp))
        return false;
    *clues = (struct task_clues){clues->own, worker, words[0], stacks->system, 0};
    return true;
}

static bool may_be_depth(uint64_t word)
{
    return word - 1 < 1024 * MIB && word % 8 == 0;
}

/*
 * Code that is not Go's has saved the goroutine's register nearby. A call to C has also left the
 * goroutine where it began, beside the depth of that one's stack.
 */
static bool search_stack(uint32_t tid, uint64_t sp, uint64_t stack_end, struct task_clues *clues,
                         struct task_stacks *stacks)
{
    const size_t size = MIN(stack_end - sp, MAX_SEARCH_BYTES);
    AUTO_VEC u64_vec storage = {0};
    VEC_RESERVE(&storage, size / 8 + 1);
    const uint64_t *words = storage.items;
    const size_t count = memory_read(tid, sp, storage.items, size) / 8;
    const bool depth_is_above = arch_has_link_register(arch_native());
    for (size_t i = 0, leads = 0; i < count && leads < MAX_LEADS; i++) {
        if (!may_be_goroutine(words[i]) || words[i] - sp < size ||
            (i >= NEARBY_WORDS &&
             !may_be_depth(words[depth_is_above ? MIN(i + 1, count - 1) : i - 1])))
            continue;
        leads++;
        struct goroutine goroutine;
        if (read_goroutine(tid, words[i], &goroutine) &&
            read_worker(tid, goroutine.worker, sp, clues, stacks))
            return true;
    }
    return false;
}

/* The goroutine has moved to a larger stack since the sample, or has ended. */
static struct stack_span former_stack(struct stack_span present, uint64_t sp)
{
    const uint64_t reach = MAX(present.end - present.start, STACK_BLOCK) - STACK_BLOCK;
    return (struct stack_span){sp, ((sp + reach) | (STACK_BLOCK - 1)) + 1};
}

static struct task_stacks find_both(uint32_t tid, const uint64_t registers[MAX_REGISTERS],
                                    uint64_t stack_end, struct task_clues *clues)
{
    const uint64_t sp = registers[arch_native()->sp];
    const uint64_t address = registers[arch_native()->goroutine_register];
    struct goroutine running;
    if (!read_goroutine(tid, address, &running))
        running = (struct goroutine){0};
    /* Other code has its own use for the register: the vDSO's clock readings look like bounds. */
    if (running.stack.end - running.stack.start > MAX_GOROUTINE_STACK)
        running.stack = (struct stack_span){0};
    const bool is_on_it = stack_span_holds(running.stack, sp);
    if (is_on_it && clues->worker && running.worker == clues->worker &&
        address != clues->system_task)
        return (struct task_stacks){
            .task = running.stack, .system = clues->system, .record = address};

    struct task_stacks stacks;
    if (read_worker(tid, clues->worker, sp, clues, &stacks) ||
        read_worker(tid, running.worker, sp, clues, &stacks))
        return stacks;
    if (is_on_it) /* in a signal handler, or parked since */
        return (struct task_stacks){.task = running.stack, .record = address};
    if (running.stack.end && sp - running.stack.start + HEAP_REACH < 2 * HEAP_REACH &&
        !stack_span_holds(clues->own, sp))
        return (struct task_stacks){.task = former_stack(running.stack, sp), .record = address};
    /* A thread that C code has started may never run any of Go's. */
    const unsigned misses = clues->misses++;
    const bool is_due = misses < 4 || misses % SEARCH_INTERVAL == 0;
    return is_due && search_stack(tid, sp, stack_end, clues, &stacks) ? stacks
                                                                      : (struct task_stacks){0};
}

static struct task_stacks find_stacks(uint32_t tid, const uint64_t registers[MAX_REGISTERS],
                                      uint64_t stack_end, struct task_clues *clues)
{
    struct task_stacks stacks = find_both(tid, registers, stack_end, clues);
    struct goroutine system;
    if (!stack_span_holds(stacks.task, registers[arch_native()->sp])) {
        /* Go's own code has saved the goroutine's position. A call to the vDSO does not. */
        if (registers[arch_native()->goroutine_register] != clues->system_task)
            stacks.way_back = stacks.task;
    } else if (stacks.system.end && read_goroutine(tid, clues->system_task, &system)) {
        /* A call from C has left its frame where the system stack is to go on. */
        const uint64_t record_below = arch_has_link_register(arch_native()) ? 8 : 0;
        stacks.way_back =
            (struct stack_span){system.sp - record_below, system.sp + MAX_CALLBACK_FRAME};
    }
    return stacks;
}

const struct runtime_ops go_ops = {.create = goroutines_create,
                                   .find_task_stack = find_stacks,
                                   .list_tasks = goroutines_list,
                                   .read_labels = goroutines_read_labels};

#include "record/stack/own_stack.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "record/proc/memory.h"
#include "record/proc/memory_map.h"
#include "record/proc/procfs.h"

/* The kernel keeps this much free below the main stack, for it to grow into. */
#define MAIN_STACK_GAP MIB

/* Only strings lie there, and some kernels' copies stop this short of a mapping's end. */
#define MAIN_STACK_BRIM 128

/* A loader that is run as a program may move the stack pointer up past its own arguments. */
#define SKIPPED_ARGUMENTS 128

#define DESCRIPTOR_WORDS 288
#define MAX_ABOVE_DESCRIPTOR (64 * KIB)
#define MIN_STACK_SIZE (16 * KIB)

/* The library registers a list that lies in the descriptor. */
uint64_t thread_descriptor(uint32_t tid)
{
    uint64_t list = 0;
    size_t size;
    return syscall(SYS_get_robust_list, tid, &list, &size) ? 0 : list & ~UINT64_C(7);
}

/*
 * The descriptor has the start and the size of the stack side by side, at a place that differs
 * between versions. The memory map may not tell: a guard need not be a mapping of its own.
 */
static struct stack_span stack_in_descriptor(uint32_t tid)
{
    const uint64_t descriptor = thread_descriptor(tid);
    uint64_t words[DESCRIPTOR_WORDS];
    const size_t count = descriptor ? memory_read(tid, descriptor, words, sizeof words) / 8 : 0;
    for (size_t i = 0; i + 1 < count; i++) {
        const uint64_t start = words[i], size = words[i + 1];
        if (may_be_pointer(start) && start < descriptor && size >= MIN_STACK_SIZE &&
            start + size - descriptor < MAX_ABOVE_DESCRIPTOR)
            return (struct stack_span){start, descriptor};
    }
    return (struct stack_span){0};
}

struct stack_span own_stack_of(uint32_t pid, uint32_t tid, uint64_t *frames_end)
{
    /* A process that a thread forked goes on on that thread's stack. */
    const struct stack_span stack = stack_in_descriptor(tid);
    struct stack_area area;
    const uint64_t first = stack.end || tid != pid ? 0 : procfs_first_stack(tid);
    *frames_end = 0;
    if (!first || memory_stack_area(tid, first, &area) || !area.is_main_stack)
        return stack;
    *frames_end = first + SKIPPED_ARGUMENTS;
    return (struct stack_span){excess(area.start, MAIN_STACK_GAP), area.end - MAIN_STACK_BRIM};
}

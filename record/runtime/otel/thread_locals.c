/*
 * glibc keeps a vector beside the thread pointer, with a block of variables for each module. Its
 * entries have two words each, and the one before the first holds its length.
 */
#include "record/runtime/otel/thread_locals.h"

#include "record/stack/own_stack.h"
#include "symbol/runtime/otel.h"

#define DESCRIPTOR_REACH (3 * KIB)
#define ENTRY_SIZE UINT64_C(16)
#define LEAST_VECTOR_LENGTH 14
#define MAX_VECTOR_LENGTH 65536
#define STATIC_REACH (INT64_C(1) << 24)
#define MODULES_TRIED 8
#define PROGRAM_MODULE 1
#define MISSES_BEFORE_NOTE 100

static uint64_t block_of(struct remote *remote, uint64_t vector, uint64_t module)
{
    if (!may_be_pointer(vector) || vector % 8)
        return 0;
    const uint64_t length = remote_word(remote, vector - ENTRY_SIZE);
    if (length < LEAST_VECTOR_LENGTH || length > MAX_VECTOR_LENGTH || module - 1 >= length)
        return 0;
    const uint64_t block = remote_word(remote, vector + module * ENTRY_SIZE);
    return may_be_pointer(block) ? block : 0;
}

/* Where the variables lie above it, the C library's own block tells it. Else it points to itself.
 */
static bool is_thread_pointer(struct remote *remote, uint64_t address)
{
    const uint64_t first = remote_word(remote, address);
    if (!arch_native()->tls.lies_above)
        return first == address && remote_word(remote, address + 16) == address;
    for (uint64_t module = 1; module <= MODULES_TRIED; module++)
        if (block_of(remote, first, module) - address - 16 < STATIC_REACH)
            return true;
    return false;
}

static uint64_t find_thread_pointer(struct remote *remote, uint32_t tid)
{
    const uint64_t inside = thread_descriptor(tid) & ~UINT64_C(15);
    for (uint64_t distance = 0; inside && distance < DESCRIPTOR_REACH; distance += 16) {
        const uint64_t address =
            arch_native()->tls.lies_above ? inside + distance : inside - distance;
        if (is_thread_pointer(remote, address))
            return address;
    }
    return 0;
}

static uint64_t in_module(struct remote *remote, uint64_t thread_pointer, uint64_t module,
                          uint64_t offset)
{
    const uint64_t vector =
        remote_word(remote, thread_pointer + (arch_native()->tls.lies_above ? 0 : 8));
    const uint64_t block = block_of(remote, vector, module);
    return block ? block + offset : 0;
}

/* The loader leaves the module and the offset side by side. */
static uint64_t by_index(struct remote *remote, uint64_t thread_pointer, uint64_t index)
{
    const uint64_t module = remote_word(remote, index);
    return in_module(remote, thread_pointer, module, remote_word(remote, index + 8));
}

static uint64_t locate(struct remote *remote, const struct script_process *process,
                       uint64_t thread_pointer)
{
    const uint64_t *facts = process->binary.facts, slot = process->bias + facts[OTEL_PLACE];
    if (facts[OTEL_ACCESS] == ACCESS_IN_PROGRAM)
        return in_module(remote, thread_pointer, PROGRAM_MODULE, facts[OTEL_PLACE]);
    if (facts[OTEL_ACCESS] == ACCESS_BY_MODULE)
        return by_index(remote, thread_pointer, slot);
    /* A descriptor's argument is an offset too, if the loader had room to spare. */
    const bool is_descriptor = facts[OTEL_ACCESS] == ACCESS_BY_DESCRIPTOR;
    const uint64_t argument = remote_word(remote, slot + (is_descriptor ? 8 : 0));
    const uint64_t distance = arch_native()->tls.lies_above ? argument : -argument;
    if (distance - 1 < STATIC_REACH)
        return thread_pointer + argument;
    return is_descriptor && argument ? by_index(remote, thread_pointer, argument) : 0;
}

uint64_t otel_find_variable(struct script_walk *walk)
{
    struct script_thread *thread = walk->thread;
    /* The first thread's descriptor is replaced while the loader starts. */
    if (!thread->handle || !is_thread_pointer(&walk->remote, thread->handle))
        thread->handle = find_thread_pointer(&walk->remote, walk->event->tid);
    if (!thread->handle && ++thread->next_search == MISSES_BEFORE_NOTE)
        walk->note = "labels are left out for the threads that glibc did not start, as under musl";
    return thread->handle ? locate(&walk->remote, walk->process, thread->handle) : 0;
}

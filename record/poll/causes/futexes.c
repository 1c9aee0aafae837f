/* The owners that glibc's locks name. A word is kept only if it is the ID of a watched thread. */
#include <linux/futex.h>
#include <stdio.h>

#include "format/event/wait_keys.h"
#include "record/poll/causes/causes.h"
#include "record/proc/memory.h"
#include "record/runtime/runtime_reader.h"

/* In words of 32 bits from the futex. A rwlock has two futexes, side by side. */
enum {
    MUTEX_OWNER = 2,
    WRITER_FROM_SECOND = 3,
    WRITER_FROM_FIRST = 4,
    WORD_COUNT,
};

/* The target's memory has the IDs of its own PID namespace. */
static uint32_t thread_known_as(const struct cause_finder *finder, struct watched_thread *waiter,
                                uint32_t id)
{
    if (!id || id == watched_inner_tid(waiter))
        return 0;
    if (watched_inner_tid(waiter) == waiter->tid)
        return idmap_get(finder->threads, id) ? id : 0;
    IDMAP_FOR (entry, finder->threads) {
        struct watched_thread *each = entry->pointer;
        if (watched_inner_tid(each) == id && each->pid_namespace == waiter->pid_namespace)
            return each->tid;
    }
    return 0;
}

void futex_cause_find(struct cause_finder *finder, struct watched_thread *thread,
                      const uint64_t arguments[6], struct wait_cause *cause)
{
    const uint64_t address = arguments[0];
    const uint32_t operation = (uint32_t)arguments[1], expected = (uint32_t)arguments[2];
    if (runtimes_find_lock_holder(finder->runtimes, thread->pid, thread->tid, address,
                                  &cause->thread)) {
        snprintf(cause->thing, sizeof cause->thing, THING_INTERPRETER_LOCK);
        cause->may_change = true;
        return;
    }
    uint32_t words[WORD_COUNT] = {0};
    memory_read(thread->tid, address, words, sizeof words);
    cause->futex = address;
    cause->owner = thread_known_as(finder, thread, words[MUTEX_OWNER]);
    if ((operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET)
        cause->writer = thread_known_as(
            finder, thread, words[address % 8 ? WRITER_FROM_SECOND : WRITER_FROM_FIRST]);
    if (!(operation & FUTEX_PRIVATE_FLAG))
        cause->joined = thread_known_as(finder, thread, expected);
    /* A contended mutex is 2, and may have been caught between two owners. */
    cause->may_change = cause->owner || cause->writer || expected == 2;
    /* A writer, or a thread that is joined, may be too new to be watched. */
    cause->may_change |=
        expected == 3 || (!(operation & FUTEX_PRIVATE_FLAG) && expected > 3 && !cause->joined);
}

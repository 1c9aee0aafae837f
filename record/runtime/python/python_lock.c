#include "record/runtime/python/python_lock.h"

#include "format/event/event.h"
#include "record/proc/memory.h"

/* It is the same from 3.9 on, and is followed by the condition that threads wait on. */
enum lock_word {
    INTERVAL, /* in microseconds */
    LAST_HOLDER,
    IS_LOCKED,
    SWITCH_NUMBER,
    CONDITION,
};

/* A condition's futexes are in its sixth word, or from glibc 2.41 on in its fifth. */
#define FURTHEST_FUTEX_WORD 5
#define LAYOUT_COUNT 2

#define LONGEST_INTERVAL 1000000000

uint64_t python_lock_state(uint32_t tid, uint64_t own __attribute__((unused)), uint64_t futex,
                           bool *is_held)
{
    uint64_t words[CONDITION + LAYOUT_COUNT];
    const uint64_t start = (futex & ~UINT64_C(7)) - UINT64_C(8) * (CONDITION + FURTHEST_FUTEX_WORD);
    if (memory_read(tid, start, words, sizeof words) != sizeof words)
        return 0;
    for (const uint64_t *lock = words; lock < words + LAYOUT_COUNT; lock++)
        if (lock[INTERVAL] - 1 < LONGEST_INTERVAL && may_be_pointer(lock[LAST_HOLDER]) &&
            (uint32_t)lock[IS_LOCKED] <= 1) {
            *is_held = (uint32_t)lock[IS_LOCKED];
            return lock[LAST_HOLDER];
        }
    return 0;
}

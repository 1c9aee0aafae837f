/* Finding a goroutine's stack, from made-up records in this process. */
#include <unistd.h>

#include "record/runtime/go/go.h"
#include "tests/unit/unit.h"

static struct stack_span task_with_bounds(uint64_t sp, uint64_t start, uint64_t end)
{
    const uint64_t record[16] = {start, end};
    uint64_t registers[MAX_REGISTERS] = {0};
    registers[arch_native()->sp] = sp;
    registers[arch_native()->goroutine_register] = (uintptr_t)record;
    struct task_clues clues = {0};
    return go_ops.find_task_stack((uint32_t)getpid(), registers, sp + 8, &clues).task;
}

TEST(two_words_that_span_all_memory_are_no_goroutine)
{
    const uint64_t top_word = 0, sp = (uintptr_t)&top_word;
    assert_int_equal(task_with_bounds(sp, sp - 4096, sp + 8).end, sp + 8);
    assert_int_equal(task_with_bounds(sp, 0x6b38a778, 0x10cc4b301196c0).end, 0);
}

/* The readers of Python and Ruby, over memory in which the input repeats at every address. */
#include "format/arch/x86_64.h"
#include "record/runtime/python/python.h"
#include "record/runtime/ruby/ruby.h"
#include "tests/fuzz/fuzz.h"

#define MEMORY_START 0x10000000
#define MEMORY_SIZE 0x10000
#define STACK_START (MEMORY_START + MEMORY_SIZE)
#define RUBY_MACHINE_SLOT 104

static struct cursor contents;

static size_t fetch(uint32_t tid __attribute__((unused)), const struct iovec *local,
                    const struct iovec *remote, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t offset = (uintptr_t)remote[i].iov_base - MEMORY_START;
        if (offset >= 2 * MEMORY_SIZE)
            break;
        for (size_t done = 0, piece; done < local[i].iov_len; done += piece) {
            const size_t at = (offset + done) % contents.left;
            piece = MIN(local[i].iov_len - done, contents.left - at);
            memcpy((uint8_t *)local[i].iov_base + done, contents.at + at, piece);
        }
        total += local[i].iov_len;
    }
    return total;
}

static void walk_twice(const struct runtime_ops *ops, struct script_process *process)
{
    static const uint64_t stack[MEMORY_SIZE / 8];
    struct event event = {.kind = EVENT_SAMPLE,
                          .sample = {.registers = {[X86_RBP] = MEMORY_START},
                                     .region_count = 1,
                                     .regions = {{STACK_START, ARRAY_SIZE(stack), stack}}}};
    CLEANUP(script_functions_deinit) struct script_functions functions = {0};
    struct script_thread thread = {.handle = MEMORY_START};
    CLEANUP(script_walk_deinit)
    struct script_walk walk = {.process = process,
                               .thread = &thread,
                               .functions = &functions,
                               .event = &event,
                               .wants_thread_name = true,
                               .remote.fetch = fetch};
    for (int round = 0; round < 2; round++) {
        script_walk_run(&walk, ops->walk);
        VEC_FOR (frame, &walk.frames)
            touch_text(frame->function->name);
    }
    VEC_FREE(&thread.plan);
}

/* The first two bytes are the version; Ruby's has the top bit set. */
void fuzz_interpreter(struct cursor input)
{
    const uint8_t major = cursor_u8(&input), minor = cursor_u8(&input);
    const struct runtime_image binary = {.major = major & 0x7fU,
                                         .minor = minor,
                                         .state =
                                             MEMORY_START + (major & 0x80 ? RUBY_MACHINE_SLOT : 0),
                                         .eval_loop = 0x1000,
                                         .data_start = MEMORY_START,
                                         .data_size = 256};
    const struct runtime_ops *ops = major & 0x80 ? &ruby_ops : &python_ops;
    struct script_process *process = input.left < 64 ? NULL : ops->create(&binary);
    if (!process)
        return;
    contents = input;
    process->binary = binary;
    walk_twice(ops, process);
    script_process_destroy(process);
}

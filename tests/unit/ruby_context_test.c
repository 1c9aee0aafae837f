/* The search for a Ruby thread's context, in a made-up thread whose memory is the test's own. */
#include "record/runtime/ruby/ruby_context.h"

#include <unistd.h>

#include "format/base/clock.h"
#include "tests/unit/unit.h"

#define CODE_START (64 * KIB)

struct made_thread {
    struct ruby_process process;
    struct script_thread thread;
    struct script_walk walk;
    struct event event;
    uint64_t stack[256];
};

static void made_thread_init(struct made_thread *made)
{
    *made = (struct made_thread){
        .process = {.base = {.code_start = CODE_START, .code_end = 2 * CODE_START},
                    .layout = ruby_layout_for(3, 1)},
        .walk = {.process = &made->process.base, .thread = &made->thread, .event = &made->event},
        .event = {.tid = (uint32_t)getpid(), .sample.region_count = 1},
    };
    made->event.sample.registers[arch_native()->pc] = CODE_START;
    made->event.sample.regions[0] =
        (struct stack_region){(uintptr_t)made->stack, ARRAY_SIZE(made->stack), made->stack};
}

static bool is_found_at(struct made_thread *made, uint64_t time)
{
    const struct ruby_memory memory = {&made->walk.remote, &made->process};
    struct ruby_context found;
    made->event.time = time;
    remote_begin(memory.remote, made->event.tid, &made->thread.plan);
    return ruby_find_context(&made->walk, &memory, &found);
}

/* Samples are a nanosecond apart, so that every search is too dear to repeat by its cost. */
static uint64_t samples_hidden(uint64_t samples_before_ruby)
{
    const uint64_t first = clock_now();
    struct made_thread made;
    made_thread_init(&made);
    AUTO_FREE struct ruby_context *context = NEW(struct ruby_context);
    for (size_t i = 0; i < ARRAY_SIZE(made.stack); i++)
        made.stack[i] = (uintptr_t)context;
    for (uint64_t i = 0; i < samples_before_ruby; i++)
        assert_false(is_found_at(&made, first + i));

    *context =
        (struct ruby_context){.stack = MIB, .stack_words = KIB, .tag = (uintptr_t)made.stack};
    context->frame = ruby_stack_end(context) - made.process.layout->at[RB_FRAME_SIZE];
    uint64_t hidden = 0;
    while (hidden < 1000 && !is_found_at(&made, first + samples_before_ruby + hidden))
        hidden++;
    script_walk_deinit(&made.walk);
    return hidden;
}

TEST(a_new_ruby_thread_is_found_at_its_next_sample)
{
    assert_int_equal(samples_hidden(1), 0);
}

TEST(a_thread_without_ruby_is_searched_less_and_less_often)
{
    assert_int_equal(samples_hidden(100), 128 - 100);
}

#include "record/runtime/ruby/ruby_context.h"

#include "format/base/clock.h"

#define MAX_CANDIDATES 1024
/* Threads that run no Ruby are common, and searching for them gets this part of their time. */
#define SEARCH_COST_FACTOR 50

/* Only the context that runs on a C stack has its tag there. */
static bool is_context(struct script_walk *walk, const struct ruby_memory *memory, uint64_t address,
                       struct ruby_context *context)
{
    remote_copy(memory->remote, address, context, sizeof *context);
    const uint64_t frames_size = ruby_stack_end(context) - context->frame;
    return remote_take_success(memory->remote) && context->stack_words < UINT32_MAX &&
           may_be_pointer(context->stack) && frames_size <= 8 * context->stack_words &&
           frames_size && frames_size % memory->process->layout->at[RB_FRAME_SIZE] == 0 &&
           script_walk_is_on_stack(walk, context->tag);
}

static bool is_in_interpreter(const struct script_process *process, uint64_t address)
{
    return address >= process->code_start && address < process->code_end;
}

static bool try_word(struct script_walk *walk, const struct ruby_memory *memory, uint64_t word,
                     size_t *tries, struct ruby_context *context)
{
    if (word % 8 || !may_be_pointer(word) || word >> arch_native()->user_address_bits ||
        word < MIB || is_in_interpreter(walk->process, word) || script_walk_is_on_stack(walk, word))
        return false;
    ++*tries;
    walk->thread->state = is_context(walk, memory, word, context) ? word : 0;
    return walk->thread->state;
}

/*
 * The structures that list contexts change even in patch releases. But the interpreter's functions
 * pass the context around, so it is in a register or near their return addresses.
 */
static bool search(struct script_walk *walk, const struct ruby_memory *memory,
                   struct ruby_context *context)
{
    const struct sample_event *sample = &walk->event->sample;
    size_t tries = 0;
    bool is_near = is_in_interpreter(walk->process, sample->registers[arch_native()->pc]);
    for (size_t i = 0; i < MAX_REGISTERS; i++)
        if (arch_native()->callee_saved >> i & 1 &&
            try_word(walk, memory, sample->registers[i], &tries, context))
            return true;
    for (size_t r = 0; r < sample->region_count; r++) {
        const struct stack_region *region = &sample->regions[r];
        for (size_t i = 0; i < region->word_count && tries < MAX_CANDIDATES; i++) {
            is_near |= is_in_interpreter(walk->process, region->words[i]);
            if (is_near && try_word(walk, memory, region->words[i], &tries, context))
                return true;
        }
    }
    return false;
}

bool ruby_find_context(struct script_walk *walk, const struct ruby_memory *memory,
                       struct ruby_context *context)
{
    struct script_thread *thread = walk->thread;
    if (thread->state && is_context(walk, memory, thread->state, context))
        return true;
    const uint64_t time = walk->event->time;
    if (time < thread->next_search)
        return false;
    thread->first_search = thread->first_search ? thread->first_search : time;
    const uint64_t cpu_before = clock_cpu();
    if (search(walk, memory, context)) {
        thread->handle = thread->state;
        return true;
    }
    /* A thread that has run Ruby before was only caught between two fibers: try again soon. */
    if (thread->handle)
        return false;
    /* A new one may be about to begin, so a rest is no longer than the searching has lasted. */
    const uint64_t affordable = clock_after_rest(cpu_before, SEARCH_COST_FACTOR);
    thread->next_search = MIN(affordable, time + excess(time, thread->first_search));
    return false;
}

/*
 * A thread sleeps on one condition both for this lock and for anything else. But for the lock, it
 * is also in a list whose head lies in its ractor, just after the pointer to the running thread.
 * The layouts change even in patch releases, so each is found by its links.
 */
#include "record/runtime/ruby/ruby_lock.h"

#include "record/proc/memory.h"
#include "record/runtime/ruby/ruby_context.h"

/* In words from a thread's start. It begins with its link in the list of all threads. */
enum {
    THREAD_RACTOR = 3,
    THREAD_FIRST_CONTEXT = 5, /* or the next */
    THREAD_FIRST_LINK = 7,
    THREAD_WORDS = 20,
};

#define RACTOR_SIZE 512
#define MAX_QUEUED 512
#define MOST_WORDS_BEFORE_HEAD 7

static uint64_t word_at(uint32_t tid, uint64_t address)
{
    uint64_t word = 0;
    return may_be_pointer(address) && memory_read(tid, address, &word, 8) == 8 ? word : 0;
}

/* 0 unless `link` is in a list that has a member in the ractor. */
static uint64_t find_head(uint32_t tid, uint64_t link, uint64_t next, uint64_t ractor)
{
    if (next == link || word_at(tid, next + 8) != link)
        return 0;
    for (size_t i = 0; i < MAX_QUEUED && next && next != link; i++, next = word_at(tid, next))
        if (next - ractor < RACTOR_SIZE)
            return next;
    return 0;
}

/* 0 unless the address is that of one of the ractor's threads. */
static uint64_t context_of(uint32_t tid, uint64_t thread, uint64_t ractor)
{
    uint64_t words[THREAD_FIRST_LINK];
    if (!may_be_pointer(thread) || memory_read(tid, thread, words, sizeof words) != sizeof words ||
        words[THREAD_RACTOR] != ractor)
        return 0;
    for (size_t i = THREAD_FIRST_CONTEXT; i < THREAD_FIRST_LINK; i++)
        if (word_at(tid, words[i] + offsetof(struct ruby_context, thread)) == thread)
            return words[i];
    return 0;
}

static uint64_t running_context(uint32_t tid, uint64_t head, uint64_t ractor)
{
    uint64_t before[MOST_WORDS_BEFORE_HEAD] = {0}, context = 0;
    memory_read(tid, head - sizeof before, before, sizeof before);
    for (size_t i = ARRAY_SIZE(before); i-- > 0 && !context;)
        context = context_of(tid, before[i], ractor);
    return context;
}

uint64_t ruby_lock_state(uint32_t tid, uint64_t own, uint64_t futex __attribute__((unused)),
                         bool *is_held)
{
    const uint64_t thread = word_at(tid, own + offsetof(struct ruby_context, thread));
    uint64_t words[THREAD_WORDS];
    if (!thread || memory_read(tid, thread, words, sizeof words) != sizeof words)
        return 0;
    for (size_t i = THREAD_FIRST_LINK; i < THREAD_WORDS; i++) {
        const uint64_t head = find_head(tid, thread + 8 * i, words[i], words[THREAD_RACTOR]);
        if (!head)
            continue;
        const uint64_t running = running_context(tid, head, words[THREAD_RACTOR]);
        *is_held = running != 0;
        return running ? running : own;
    }
    return 0;
}

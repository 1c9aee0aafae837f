#include "record/poll/causes/wait_cause.h"

#include <string.h>

#include "format/base/macros.h"
#include "format/event/wait_keys.h"

bool wait_causes_differ(const struct wait_cause *a, const struct wait_cause *b)
{
    return a->thread != b->thread || a->process != b->process || a->owner != b->owner ||
           a->writer != b->writer || a->joined != b->joined || strcmp(a->thing, b->thing) != 0;
}

struct attribute_set wait_cause_attributes(const struct wait_cause *cause, bool is_inferred,
                                           struct attribute items[MAX_CAUSE_ATTRIBUTES])
{
    const struct attribute all[MAX_CAUSE_ATTRIBUTES] = {
        {ATTRIBUTE_TEXT, WAIT_KEY, cause->thing, 0},
        {ATTRIBUTE_TEXT, KERNEL_STACK_KEY, cause->kernel_stack, 0},
        {ATTRIBUTE_NUMBER, FUTEX_KEY, "", (int64_t)cause->futex},
        {ATTRIBUTE_NUMBER, FUTEX_OWNER_KEY, "", cause->owner},
        {ATTRIBUTE_NUMBER, FUTEX_WRITER_KEY, "", cause->writer},
        {ATTRIBUTE_NUMBER, FUTEX_JOINED_KEY, "", cause->joined},
        {ATTRIBUTE_NUMBER, WAITED_THREAD_KEY, "", cause->thread},
        {ATTRIBUTE_NUMBER, WAITED_PROCESS_KEY, "", cause->process},
        {ATTRIBUTE_NUMBER, WAKER_KEY, "", cause->waker},
        {ATTRIBUTE_NUMBER, INFERRED_KEY, "", is_inferred && (*cause->thing || cause->futex)},
    };
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        if (all[i].number || all[i].text[0])
            items[count++] = all[i];
    return attribute_set_of(items, count);
}

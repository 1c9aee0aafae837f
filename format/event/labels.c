#include "format/event/labels.h"

#include "format/base/text.h"
#include "format/event/wait_keys.h"

bool is_reserved_key(const char *key)
{
    /* The last four are a thread's own in pprof. */
    static const char *const keys[] = {WAIT_KEY,
                                       WAITED_THREAD_KEY,
                                       WAITED_PROCESS_KEY,
                                       WAKER_KEY,
                                       INFERRED_KEY,
                                       KERNEL_STACK_KEY,
                                       SUSPENDED_KEY,
                                       FUTEX_KEY,
                                       FUTEX_OWNER_KEY,
                                       FUTEX_WRITER_KEY,
                                       FUTEX_JOINED_KEY,
                                       LATE_LABELS_KEY,
                                       "pid",
                                       "tid",
                                       "process",
                                       "thread"};
    return text_is_among(key, keys, ARRAY_SIZE(keys));
}

void mark_labels_late(struct attribute_list *list, const struct attribute_set *set)
{
    attribute_list_clear(list);
    attribute_list_add(list, (struct attribute){ATTRIBUTE_NUMBER, LATE_LABELS_KEY, "", 1});
    for (size_t i = 0; set && i < set->count; i++)
        if (!is_label(set->items[i].type, set->items[i].key))
            attribute_list_add(list, set->items[i]);
}

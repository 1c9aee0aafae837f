#include "record/runtime/task_list.h"

#define MAX_STORED_BYTES (64 * MIB)

void task_list_deinit(struct task_list *list)
{
    VEC_FREE(&list->groups);
    idmap_deinit(&list->numbers);
    arena_deinit(&list->storage);
    *list = (struct task_list){0};
}

static uint64_t key_of(const struct suspended_task *task)
{
    const uint64_t parts[] = {task->inner_tid,
                              task->is_ready,
                              task->is_cut,
                              hash_text(task->name),
                              hash_text(task->thing),
                              task->calls,
                              task->labels.left ? hash_bytes(task->labels.at, task->labels.left)
                                                : 0};
    uint64_t key = hash_bytes(parts, sizeof parts);
    for (size_t i = 0; i < task->script.count; i++) {
        const struct script_frame *frame = &task->script.frames[i];
        const uint64_t next[] = {key, frame->function->key, frame->line};
        key = hash_bytes(next, sizeof next);
    }
    return key;
}

static const void *keep(struct task_list *list, const void *bytes, size_t size)
{
    list->stored_bytes += size;
    return size ? arena_copy(&list->storage, bytes, size) : NULL;
}

void task_list_add(struct task_list *list, const struct suspended_task *task)
{
    const uint64_t key = key_of(task);
    if (!idmap_get(&list->numbers, key)) {
        if (list->stored_bytes > MAX_STORED_BYTES) {
            list->is_partial = true;
            return;
        }
        struct suspended_task copy = *task;
        copy.name = keep(list, task->name, strlen(task->name) + 1);
        copy.thing = keep(list, task->thing, strlen(task->thing) + 1);
        copy.labels.at = keep(list, task->labels.at, task->labels.left);
        copy.script.frames =
            keep(list, task->script.frames, task->script.count * sizeof *task->script.frames);
        copy.stack.words = keep(list, task->stack.words, 8 * task->stack.word_count);
        VEC_PUSH(&list->groups, {copy, 0});
        idmap_put(&list->numbers, key, list->groups.count);
    }
    list->groups.items[idmap_get(&list->numbers, key) - 1].count++;
    list->task_count++;
}

#include "record/runtime/otel/thread_context.h"

#include "client/otel_layout.h"
#include "format/base/clock.h"
#include "record/runtime/otel/process_context.h"
#include "record/runtime/otel/thread_locals.h"

#define MAX_ATTRIBUTES_SIZE (16 * KIB)
#define REFRESH_COST_FACTOR 50

struct otel_process {
    struct script_process base;
    uint64_t context; /* where the process context is mapped, or 0 */
    uint64_t next_refresh;
};

static struct script_process *create(const struct runtime_image *binary __attribute__((unused)))
{
    return &NEW(struct otel_process)->base;
}

static const char *key_at(struct cursor keys, unsigned number)
{
    for (; keys.left && number; number--)
        cursor_take(&keys, strlen((const char *)keys.at) + 1);
    return keys.left ? (const char *)keys.at : NULL;
}

static bool next_attribute(struct cursor *rest, uint8_t *key, struct cursor *value)
{
    *key = cursor_u8(rest);
    const size_t length = cursor_u8(rest);
    *value = (struct cursor){.at = rest->at, .left = length};
    cursor_take(rest, length);
    return !rest->failed;
}

bool otel_add_attributes(struct script_walk *walk, struct cursor attributes, struct cursor keys)
{
    const uint8_t *last[OTEL_MAX_KEYS] = {0}; /* of several with one key, that one counts */
    uint8_t number;
    struct cursor value;
    for (struct cursor rest = attributes; next_attribute(&rest, &number, &value);)
        last[number] = value.at;
    bool knows_all = true;
    for (struct cursor rest = attributes; next_attribute(&rest, &number, &value);) {
        if (last[number] != value.at)
            continue;
        const char *key = key_at(keys, number);
        knows_all &= key != NULL;
        if (key) {
            buf_add(&walk->labels, key, strlen(key) + 1);
            script_walk_add_label_text(walk, value);
        }
    }
    return knows_all;
}

/* False if it is too soon. Only a failure makes the next one wait. */
static bool refresh_keys(struct otel_process *process, uint32_t tid)
{
    if (clock_now() < process->next_refresh)
        return false;
    const uint64_t cpu_before = clock_cpu();
    const size_t known = process->base.label_keys.size;
    otel_read_keys(tid, &process->context, &process->base.label_keys);
    if (process->base.label_keys.size == known)
        process->next_refresh = clock_after_rest(cpu_before, REFRESH_COST_FACTOR);
    return true;
}

static void read_record(struct script_walk *walk, uint64_t address)
{
    struct otel_process *process = CONTAINER_OF(walk->process, struct otel_process, base);
    struct otel_record_head head;
    remote_copy(&walk->remote, address, &head, sizeof head);
    if (head.valid != 1 || !head.attributes_size)
        return;
    walk->table.size = 0;
    remote_append(&walk->remote, address + sizeof head,
                  MIN((size_t)head.attributes_size, MAX_ATTRIBUTES_SIZE), &walk->table);
    const struct cursor attributes = cursor_over(walk->table.bytes, walk->table.size);
    if (!remote_take_success(&walk->remote) ||
        otel_add_attributes(
            walk, attributes,
            cursor_over(process->base.label_keys.bytes, process->base.label_keys.size)) ||
        !refresh_keys(process, walk->event->tid))
        return;
    walk->labels.size = 0;
    if (!otel_add_attributes(
            walk, attributes,
            cursor_over(process->base.label_keys.bytes, process->base.label_keys.size)))
        walk->note = "some labels are left out, as their process publishes no names for their keys";
}

static bool read_labels(struct script_walk *walk)
{
    remote_begin(&walk->remote, walk->event->tid, &walk->thread->plan);
    const uint64_t variable = otel_find_variable(walk);
    remote_take_success(&walk->remote);
    const uint64_t record = variable ? remote_word(&walk->remote, variable) : 0;
    if (record)
        read_record(walk, record);
    if (walk->remote.denied)
        walk->note = "labels are left out, as reading them needs ptrace permission";
    remote_end(&walk->remote, &walk->thread->plan);
    return !walk->remote.denied;
}

const struct runtime_ops otel_ops = {.create = create, .read_labels = read_labels};

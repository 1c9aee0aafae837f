#include "format/event/event_copy.h"

#include <string.h>

/* With no `storage`, only counts the words that are needed. */
struct copier {
    uint64_t *storage;
    size_t word_count;
};

static const void *copy_bytes(struct copier *copier, const void *bytes, size_t size)
{
    uint64_t *copy = copier->storage ? copier->storage + copier->word_count : NULL;
    copier->word_count += (size + 7) / 8;
    return copy && size ? memcpy(copy, bytes, size) : bytes;
}

static void copy_chain(struct copier *copier, struct address_chain *chain)
{
    chain->addresses = copy_bytes(copier, chain->addresses, 8 * chain->count);
}

static void copy_text(struct copier *copier, const char **text)
{
    *text = copy_bytes(copier, *text, strlen(*text) + 1);
}

static void copy_attributes(struct copier *copier, const struct attribute_set **set)
{
    struct attribute_set copy = **set;
    struct attribute *items =
        copier->storage ? (struct attribute *)(copier->storage + copier->word_count) : NULL;
    copy.items = copy_bytes(copier, copy.items, copy.count * sizeof *copy.items);
    for (size_t i = 0; i < copy.count; i++) {
        struct attribute counted = copy.items[i], *item = items ? &items[i] : &counted;
        copy_text(copier, &item->key);
        copy_text(copier, &item->text);
    }
    const struct attribute_set *stored = copy_bytes(copier, &copy, sizeof copy);
    *set = copier->storage ? stored : *set;
}

static void copy_borrowed(struct copier *copier, struct event *event)
{
    switch (event->kind) {
    case EVENT_SAMPLE:
        if (event->sample.attributes)
            copy_attributes(copier, &event->sample.attributes);
        copy_chain(copier, &event->sample.kernel_chain);
        copy_chain(copier, &event->sample.user_chain);
        for (size_t i = 0; i < event->sample.script_count; i++) {
            struct script_stack *script = &event->sample.scripts[i];
            script->frames =
                copy_bytes(copier, script->frames, script->count * sizeof *script->frames);
        }
        struct bridge_list *bridges = &event->sample.bridges;
        bridges->items =
            copy_bytes(copier, bridges->items, bridges->count * sizeof *bridges->items);
        for (size_t i = 0; i < event->sample.region_count; i++) {
            struct stack_region *region = &event->sample.regions[i];
            region->words = copy_bytes(copier, region->words, 8 * region->word_count);
        }
        break;
    case EVENT_MAP:
        copy_text(copier, &event->map.path);
        break;
    case EVENT_NAME:
    case EVENT_EXEC:
    case EVENT_NOTE:
        copy_text(copier, &event->text);
        break;
    case EVENT_VDSO:
        event->vdso.bytes = copy_bytes(copier, event->vdso.bytes, event->vdso.size);
        break;
    case EVENT_KERNEL_SYMBOL:
    case EVENT_JIT_SYMBOL:
        copy_text(copier, &event->symbol.name);
        break;
    case EVENT_PROCESS:
        copy_text(copier, &event->process.command_line);
        copy_text(copier, &event->process.cgroup);
        break;
    default:
        break;
    }
}

size_t event_borrowed_words(const struct event *event)
{
    struct event copy = *event;
    struct copier counter = {0};
    copy_borrowed(&counter, &copy);
    return counter.word_count;
}

void event_take_borrowed(struct event *event, uint64_t *storage)
{
    copy_borrowed(&(struct copier){.storage = storage}, event);
}

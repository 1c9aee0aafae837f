#include "record/stream/encoder.h"

/* Those of processes that have ended are forgotten when there may be this many. */
#define SPARE_MODULES 1024

static bool is_code(struct code_filter *filter, uint64_t address)
{
    struct encoder *encoder = CONTAINER_OF(filter, struct encoder, filter);
    const struct mapping *mapping = maps_find(encoder->sampled_maps, address);
    if (mapping)
        store_copier_touch(&encoder->store_copier, encoder->binaries, mapping->module);
    return mapping != NULL;
}

void encoder_init(struct encoder *encoder, struct address_spaces *spaces, struct binaries *binaries,
                  struct chunk_sink *sink)
{
    *encoder = (struct encoder){.spaces = spaces, .binaries = binaries, .filter.is_code = is_code};
    chunker_init(&encoder->chunker, arch_native(), sink);
    store_copier_init(&encoder->store_copier);
}

void encoder_deinit(struct encoder *encoder)
{
    store_copier_deinit(&encoder->store_copier);
    chunker_deinit(&encoder->chunker);
}

struct error *encoder_add(struct encoder *encoder, const struct event *event)
{
    if (event->kind == EVENT_SAMPLE) {
        struct address_space *space = address_space_of(encoder->spaces, event->pid);
        encoder->sampled_maps = &space->maps;
        encoder->filter.generation = space->generation;
    }
    return chunker_add(&encoder->chunker, event, &encoder->filter);
}

struct error *encoder_flush(struct encoder *encoder)
{
    if (address_spaces_size(encoder->spaces) > encoder->size_after_sweep * 2 + SPARE_MODULES &&
        store_copier_forget(&encoder->store_copier)) {
        address_spaces_sweep(encoder->spaces);
        encoder->size_after_sweep = address_spaces_size(encoder->spaces);
    }
    return chunker_flush(&encoder->chunker);
}

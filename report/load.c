#include "report/load.h"

#include "format/base/text.h"
#include "format/packed.h"
#include "format/reader.h"
#include "report/merge.h"

char *load_progress_text(const struct load_progress *progress)
{
    const uint64_t done = __atomic_load_n(&progress->bytes_done, __ATOMIC_RELAXED);
    const uint64_t total = __atomic_load_n(&progress->bytes_total, __ATOMIC_RELAXED);
    if (__atomic_load_n(&progress->downloads.active, __ATOMIC_RELAXED))
        return xasprintf(
            "downloading debug information: %s of %s (Ctrl-C skips)",
            format_size(__atomic_load_n(&progress->downloads.bytes_done, __ATOMIC_RELAXED)).text,
            format_size(__atomic_load_n(&progress->downloads.bytes_total, __ATOMIC_RELAXED)).text);
    if (__atomic_load_n(&progress->stage, __ATOMIC_RELAXED) == LOAD_NAMING)
        return xstrdup("reading symbols");
    if (!total)
        return xasprintf("unwinding: %s", format_size(done).text);
    return xasprintf("unwinding: %.0f%% of %s", 100.0 * (double)MIN(done, total) / (double)total,
                     format_size(total).text);
}

struct loading_sink {
    struct event_sink sink;
    struct resolver *resolver;
    const struct input *input;
    struct load_progress *progress;
    bool saw_content, saw_jit;
};

static struct error *preview_recording(const struct loading_sink *loading)
{
    CLEANUP(input_close) struct input again;
    struct container_header header;
    if (!input_reopen(loading->input, &again))
        return NULL;
    TRY(container_read_header(&again, &header));
    return recording_read(&again, &header, false, resolver_preview_sink(loading->resolver));
}

static struct error *pass_to_resolver(struct event_sink *sink, const struct event *event)
{
    struct loading_sink *loading = CONTAINER_OF(sink, struct loading_sink, sink);
    __atomic_store_n(&loading->progress->bytes_done, loading->input->position, __ATOMIC_RELAXED);
    loading->saw_content |= event->kind != EVENT_GAP;
    const bool is_jit =
        event->kind == EVENT_JIT_SYMBOL ||
        (event->kind == EVENT_MAP && !event->map.path[0] && event->map.start < INT64_MAX);
    if (is_jit && !loading->saw_jit) {
        loading->saw_jit = true;
        TRY(preview_recording(loading));
    }
    return event_send(resolver_sink(loading->resolver), event);
}

static struct error *load_recording(struct profile *profile, struct input *input,
                                    const struct container_header *header,
                                    const struct load_options *options)
{
    struct resolver *resolver = resolver_create(profile, header->arch, &options->resolver);
    struct loading_sink loading = {.sink.accept = pass_to_resolver,
                                   .resolver = resolver,
                                   .input = input,
                                   .progress = options->progress};
    struct error *error = recording_read(input, header, true, &loading.sink);
    if (!error && !loading.saw_content)
        error = error_new("the file is cut short or damaged from its start, and holds no samples");
    __atomic_store_n(&options->progress->stage, LOAD_NAMING, __ATOMIC_RELAXED);
    if (!error)
        resolver_finish(resolver);
    resolver_destroy(resolver);
    return error;
}

static struct error *load_input(struct profile *profile, struct input *input,
                                const struct load_options *options)
{
    __atomic_store_n(&options->progress->stage, LOAD_READING, __ATOMIC_RELAXED);
    __atomic_store_n(&options->progress->bytes_total, input->size, __ATOMIC_RELAXED);
    struct container_header header;
    TRY(container_read_header(input, &header));
    TRY(header.content == CONTENT_PACKED ? packed_read(input, profile)
                                         : load_recording(profile, input, &header, options));
    profile->origin.format_version = header.version;
    profile->quality.figures[QUALITY_FILE_BYTES] = input->position;
    return NULL;
}

static const char *shown_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static struct error *load_file(struct profile *profile, const char *path,
                               const struct load_options *options)
{
    struct input input;
    TRY(input_open(&input, path));
    struct error *error = load_input(profile, &input, options);
    input_close(&input);
    return error_context(error, "%s", shown_name(path));
}

struct error *profile_load(struct profile *profile, const text_vec *paths,
                           const struct load_options *options)
{
    if (paths->count == 1)
        return load_file(profile, paths->items[0], options);
    VEC_FOR (path, paths) {
        AUTO_PROFILE struct profile one;
        profile_init(&one, profile->timed);
        TRY(load_file(&one, *path, options));
        TRY(error_context(profile_merge(profile, &one, &(struct selection){0}), "%s",
                          shown_name(*path)));
    }
    return NULL;
}

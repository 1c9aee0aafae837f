#include "report/load.h"

#include "format/base/text.h"
#include "format/reader.h"
#include "report/merge.h"

char *load_progress_text(const struct load_progress *progress)
{
    const uint64_t done = __atomic_load_n(&progress->bytes_done, __ATOMIC_RELAXED);
    const uint64_t total = __atomic_load_n(&progress->bytes_total, __ATOMIC_RELAXED);
    if (__atomic_load_n(&progress->stage, __ATOMIC_RELAXED) == LOAD_NAMING)
        return xstrdup("reading symbols");
    if (!total)
        return xasprintf("unwinding: %s", format_size(done).text);
    return xasprintf("unwinding: %.0f%% of %s", 100.0 * (double)MIN(done, total) / (double)total,
                     format_size(total).text);
}

struct progress_sink {
    struct event_sink sink;
    struct event_sink *next;
    const struct input *input;
    struct load_progress *progress;
    bool saw_content;
};

static struct error *note_progress(struct event_sink *sink, const struct event *event)
{
    struct progress_sink *self = CONTAINER_OF(sink, struct progress_sink, sink);
    __atomic_store_n(&self->progress->bytes_done, self->input->position, __ATOMIC_RELAXED);
    self->saw_content |= event->kind != EVENT_GAP;
    return event_send(self->next, event);
}

static struct error *load_recording(struct profile *profile, struct input *input,
                                    const struct container_header *header,
                                    const struct load_options *options)
{
    struct resolver *resolver = resolver_create(profile, header->arch, &options->resolver);
    struct progress_sink sink = {
        {note_progress}, resolver_sink(resolver), input, options->progress, false};
    struct error *error = recording_read(input, header, &sink.sink);
    if (!error && !sink.saw_content)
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
    TRY(load_recording(profile, input, &header, options));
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

#include "report/load/load.h"

#include "format/base/text.h"
#include "format/base/units.h"
#include "format/event/reader.h"
#include "format/exchange/folded_read.h"
#include "format/exchange/perf_script.h"
#include "format/exchange/pprof.h"
#include "format/exchange/text_lines.h"
#include "format/exchange/unread_formats.h"
#include "format/perf/data_header.h"
#include "format/profile/events.h"
#include "format/profile/heap.h"
#include "format/profile/packed.h"
#include "report/load/perf_import.h"
#include "report/load/profile_cache.h"
#include "report/query/identity/counterparts.h"
#include "report/query/identity/namesakes.h"
#include "report/query/merge.h"
#include "report/query/owners/titles.h"
#include "symbol/elf/demangle.h"

/* Of a pprof profile, and of anything that comes gzipped. */
#define MAX_WHOLE_SIZE (1024 * MIB)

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
    bool may_preview, saw_content, saw_jit;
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
    const uint64_t position = __atomic_load_n(&loading->input->position, __ATOMIC_RELAXED);
    __atomic_store_n(&loading->progress->bytes_done, position, __ATOMIC_RELAXED);
    loading->saw_content |= event->kind != EVENT_GAP;
    const bool is_jit =
        event->kind == EVENT_JIT_SYMBOL ||
        (event->kind == EVENT_MAP && !event->map.path[0] && event->map.start < INT64_MAX);
    if (is_jit && loading->may_preview && !loading->saw_jit) {
        loading->saw_jit = true;
        TRY(preview_recording(loading));
    }
    return event_send(resolver_sink(loading->resolver), event);
}

static struct loading_sink begin_loading(struct profile *profile, const struct input *input,
                                         const struct arch *arch,
                                         const struct load_options *options)
{
    return (struct loading_sink){.sink.accept = pass_to_resolver,
                                 .resolver = resolver_create(profile, arch, &options->resolver),
                                 .input = input,
                                 .progress = options->progress};
}

/* `error` is that of sending the events. */
static struct error *finish_loading(struct loading_sink *loading, struct error *error)
{
    if (!error && !loading->saw_content)
        error = error_new("the file is cut short or damaged from its start, and holds no samples");
    __atomic_store_n(&loading->progress->stage, LOAD_NAMING, __ATOMIC_RELAXED);
    if (!error)
        resolver_finish(loading->resolver);
    resolver_destroy(loading->resolver);
    return error;
}

static int64_t scaled(int64_t value, double scale)
{
    return (int64_t)MIN((double)value * scale + 0.5, 0x1p62);
}

static void scale_event(struct profile *profile, size_t value, double scale)
{
    for (size_t i = value; i < profile->values.count; i += profile->value_count)
        profile->values.items[i] = scaled(profile->values.items[i], scale);
    profile->quality.events[value][PER_EVENT_SAMPLED] = (uint64_t)profile_total(profile, value);
    profile->value_types[value].period = scaled(profile->value_types[value].period, scale);
    if (!profile_is_further_event(profile, value))
        profile->period = scaled(profile->period, scale);
}

static struct error *load_perf_data(struct profile *profile, struct input *input,
                                    const struct load_options *options)
{
    struct loading_sink loading = begin_loading(profile, input, arch_default(), options);
    double scales[MAX_SOURCES] = {0};
    TRY(finish_loading(&loading,
                       perf_import(input, options->value, options->resolver.search.sysroot,
                                   &loading.sink, scales)));
    const double *scale = scales; /* the values are in the order of their sources */
    for (size_t value = 0; value < profile->value_count; value++) {
        if (!profile_value_is_event(profile, value))
            continue;
        if (*scale > 1)
            scale_event(profile, value, *scale);
        scale++;
    }
    return NULL;
}

static struct error *load_recording(struct profile *profile, struct input *input,
                                    const struct container_header *header,
                                    struct load_options options)
{
    CLEANUP(profile_cache_deinit) struct profile_cache cache;
    profile_cache_init(&cache, input, profile, &options.resolver);
    if (profile_cache_fetch(&cache, profile))
        return NULL;
    struct loading_sink loading = begin_loading(profile, input, header->arch, &options);
    loading.may_preview = true;
    TRY(finish_loading(&loading, recording_read(input, header, true, &loading.sink)));
    profile_drop_stack_index(profile);
    profile_order_frames(profile);
    profile_cache_keep(&cache, profile);
    return NULL;
}

/* pprof itself demangles a name that is the same as its system name. */
static void demangle_names(struct profile *profile)
{
    AUTO_BUF struct buf name = {0};
    VEC_FOR (function, &profile->functions) {
        const char *text = profile_text(profile, function->name);
        if (!text_starts_with(text, "_Z") && !text_starts_with(text, "_R"))
            continue;
        name.size = 0;
        demangle(text, &name);
        function->name = profile_string(profile, buf_text(&name));
    }
}

static struct error *load_pprof(struct profile *profile, struct input *input)
{
    const struct cursor bytes = input_peek(input, MAX_WHOLE_SIZE + 1);
    if (input->read_error)
        return error_os(input->read_error, "cannot read the file");
    if (bytes.left > MAX_WHOLE_SIZE)
        return error_new("a pprof profile may have at most %zu MiB", MAX_WHOLE_SIZE / MIB);
    TRY(pprof_decode(bytes, profile));
    input_skip(input, bytes.left);
    demangle_names(profile);
    return NULL;
}

static struct error *load_text(struct profile *profile, struct input *input)
{
    AUTO_BUF struct buf start = {0};
    const struct cursor peeked = input_peek(input, UNREAD_FORMAT_SIZE);
    if (perf_script_may_begin(peeked))
        return error_context(perf_script_read(input, profile), "as the text of perf script");
    buf_add(&start, peeked.at, peeked.left);
    struct error *error = error_context(folded_read(input, profile), "as folded text");
    return error ? error_first(explain_unread_text(cursor_over(start.bytes, start.size)), error)
                 : NULL;
}

static struct error *load_own(struct profile *profile, struct input *input,
                              const struct load_options *options)
{
    struct container_header header;
    TRY(container_read_header(input, &header));
    TRY(header.content == CONTENT_PACKED ? packed_read(input, PACKED_WHAT_IS_LEFT, profile)
                                         : load_recording(profile, input, &header, *options));
    profile->origin.format_version = header.version;
    return NULL;
}

static struct error *load_content(struct profile *profile, struct input *input,
                                  const struct load_options *options)
{
    const size_t telling_size = 256;
    const struct cursor start = input_peek(input, telling_size);
    if (perf_data_may_begin(start))
        return load_perf_data(profile, input, options);
    if (pprof_may_begin(start))
        return load_pprof(profile, input);
    if (container_may_begin(start))
        return load_own(profile, input, options);
    const bool is_text = text_may_begin(start);
    TRY(refuse_unread_format(input_peek(input, UNREAD_FORMAT_SIZE)));
    return is_text ? load_text(profile, input) : load_own(profile, input, options);
}

/* Takes the error of reading what came before the flaw. */
static struct error *tell_gzip_flaw(struct profile *profile, enum gzip_flaw flaw,
                                    struct error *error)
{
    static const char *const flaws[] = {[GZIP_CUT] = "cut short",
                                        [GZIP_DAMAGED] = "damaged",
                                        [GZIP_FOLLOWED] = "followed by other bytes"};
    if (error)
        return error_context(error, "its gzip data is %s", flaws[flaw]);
    /* Only sprof's own files have checksums, and say where they end. */
    const bool is_checked = profile->origin.format_version;
    AUTO_FREE char *note =
        xasprintf("the gzip data is %s; %s", flaws[flaw],
                  flaw == GZIP_FOLLOWED ? "they were left out"
                  : flaw == GZIP_DAMAGED && !is_checked
                      ? "what could be inflated is shown, but any name or count in it may be wrong"
                      : "all of it that can be read is shown");
    profile_add_note(profile, note);
    if (flaw != GZIP_FOLLOWED && !profile_knows_quality(profile))
        profile->quality.figures[QUALITY_UNFINISHED] = 1;
    return NULL;
}

static struct error *load_input(struct profile *profile, struct input *input,
                                const struct load_options *options)
{
    if (input_is_gzipped(input))
        TRY(input_gunzip(input, MAX_WHOLE_SIZE));
    __atomic_store_n(&options->progress->stage, LOAD_READING, __ATOMIC_RELAXED);
    __atomic_store_n(&options->progress->bytes_total, input->size, __ATOMIC_RELAXED);
    struct error *error = load_content(profile, input, options);
    profile->quality.figures[QUALITY_FILE_BYTES] = MAX(input->position, input->size);
    profile_shorten_title(profile);
    return input->gzip_flaw ? tell_gzip_flaw(profile, input->gzip_flaw, error) : error;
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

/* A column that only some files add to could not be held against the others. */
static void drop_unshared_events(struct profile *profile, const struct profile *other)
{
    for (size_t value = profile->value_count, found; value-- > 0;) {
        const char *name = profile_text(profile, profile->value_types[value].name);
        if (!profile_is_further_event(profile, value) || profile_find_value(other, name, &found))
            continue;
        AUTO_FREE char *note = xasprintf("%s is left out, as only some of the files have it", name);
        profile_add_note(profile, note);
        profile_drop_event(profile, value);
    }
}

static struct error *merge_file(struct profile *profile, struct profile *file, const char *value)
{
    if (profile->value_count == 1 && profile_value_scale(profile, 0) > 1)
        profile_refine_value(file, 0);
    if (profile->value_count && profile_has_waits(profile) != profile_has_waits(file)) {
        if (!value || strcmp(value, "cpu") != 0)
            return error_new("only some of the files have waiting time, so they cannot be merged; "
                             "--value cpu merges their CPU time");
        profile_drop_waiting(profile);
        profile_drop_waiting(file);
    }
    if (profile->value_count && profile_has_heap(profile) != profile_has_heap(file)) {
        profile_drop_heap(profile);
        profile_drop_heap(file);
        profile_add_note(profile, "the heap is left out, as only some of the files have it");
    }
    if (profile->value_count) {
        drop_unshared_events(profile, file);
        drop_unshared_events(file, profile);
    }
    adopt_declarations(file, profile, MAYBE_OTHER_PROGRAM);
    return profile_merge(profile, file, &(struct selection){0});
}

static bool is_dispensable(const struct load_options *options, size_t index)
{
    VEC_FOR (each, &options->dispensable)
        if (*each == index)
            return true;
    return false;
}

/* Takes the error. */
static struct error *note_left_out(struct profile *profile, size_t count, struct error *first)
{
    if (!count || !profile->value_count)
        return first;
    AUTO_FREE char *note = xasprintf("%zu unreadable %s left out, with all %s samples: %s", count,
                                     count == 1 ? "file was" : "files were",
                                     count == 1 ? "its" : "their", first->message);
    profile_add_note(profile, note);
    error_destroy(first);
    return NULL;
}

static struct error *load_several(struct profile *profile, const text_vec *paths,
                                  const struct load_options *options)
{
    struct error *first_left_out = NULL;
    size_t left_out = 0;
    CLEANUP(strtab_deinit) struct strtab titles = {0};
    for (size_t i = 0; i < paths->count; i++) {
        AUTO_PROFILE struct profile file;
        profile_init_like(&file, profile);
        struct error *error = load_file(&file, paths->items[i], options);
        if (error && is_dispensable(options, i)) {
            first_left_out = error_first(first_left_out, error);
            left_out++;
            continue;
        }
        if (!error)
            error = error_context(merge_file(profile, &file, options->value), "%s",
                                  shown_name(paths->items[i]));
        if (error)
            return error_first(error, first_left_out);
        AUTO_FREE char *title = profile_title(&file);
        strtab_intern(&titles, title);
    }
    profile_join_titles(profile, &titles);
    profile_settle_peak(profile);
    return note_left_out(profile, left_out, first_left_out);
}

struct error *profile_load(struct profile *profile, const text_vec *paths,
                           const struct load_options *options)
{
    TRY(paths->count == 1 ? load_file(profile, paths->items[0], options)
                          : load_several(profile, paths, options));
    profile_tell_apart(profile);
    return NULL;
}

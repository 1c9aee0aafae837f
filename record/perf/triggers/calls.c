#include "record/perf/triggers/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/path.h"
#include "format/base/units.h"
#include "record/capture/snapshot.h"
#include "record/events/functions.h"
#include "record/perf/perf_state.h"
#include "record/perf/triggers/breakpoints.h"

/* As a virtual machine has them. What breakpoints and samples cost varies more, and is measured. */
#define UPROBE_COST (2 * MICROSECOND)
#define COST_OF_YIELDING (6 * MICROSECOND) /* to the reader, and getting the CPU back */
#define NOTABLE_SLOWDOWN 0.05

_Static_assert(MAX_SOURCES <= 32, "each source has a bit");

static const struct event_spec *spec_of(const struct call_watch *watch, uint32_t source)
{
    return &watch->sampler->context.options->events.specs.items[source];
}

#define CALLS_FOR(source, watch)                                                                   \
    for (uint32_t source = 0; source < (watch)->sampler->triggers.sources.count; source++)         \
        if (spec_of(watch, source)->kind == SPEC_CALL)

/* True the first time for each source. */
static bool is_first(uint32_t *bits, uint32_t source)
{
    const bool was_clear = !(*bits >> source & 1);
    *bits |= 1U << source;
    return was_clear;
}

struct error *calls_can_be_counted(bool *by_uprobes)
{
    uint64_t cost;
    *by_uprobes = probes_can_be_had("uprobe");
    const int code = *by_uprobes ? 0 : breakpoint_time(false, &cost);
    return code ? error_os(code, "call: needs root, for a uprobe, or else a hardware breakpoint")
                : NULL;
}

static int open_mapped_file(const struct event *mapping)
{
    const struct map_event *map = &mapping->map;
    AUTO_FREE char *exact =
        xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->pid, map->start, map->end);
    AUTO_FREE char *by_name = xasprintf("/proc/%u/root%s", mapping->tid, map->path);
    const char *const paths[] = {exact, by_name, map->path};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        AUTO_CLOSE int fd = open(paths[i], O_PATH | O_CLOEXEC);
        struct stat status;
        /* A probe in another build would overwrite part of an instruction. */
        if (fd >= 0 && fstat(fd, &status) == 0 &&
            (i == 0 || ((uint64_t)status.st_size == map->identity.size &&
                        file_mtime(&status) == map->identity.mtime)))
            return fd_take(&fd);
    }
    return -1;
}

static struct error *add_uprobe(struct call_watch *watch, uint32_t source, int fd, uint64_t offset)
{
    struct trigger_set *triggers = &watch->sampler->triggers;
    struct event_code code = {.type = PERF_TYPE_TRACEPOINT};
    TRY(probes_add_user(&triggers->probes, fd, offset, &code.config[0]));
    return covering_add_trigger(watch->sampler, trigger_make(triggers, source, code), 0);
}

/* Copies of a binary are different files to the kernel. Sets `is_new` if this one had none. */
static struct error *add_uprobes(struct call_watch *watch, uint32_t source,
                                 const struct event *mapping, const u64_vec *offsets, bool *is_new)
{
    AUTO_CLOSE int fd = open_mapped_file(mapping);
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return error_new("%s is no longer there", mapping->map.path);
    VEC_FOR (offset, offsets) {
        const uint64_t in_file = *offset + mapping->map.identity.archive_offset;
        const uint64_t place[] = {status.st_dev, status.st_ino, in_file, source};
        if (idmap_get(&watch->probed, hash_bytes(place, sizeof place)))
            continue;
        idmap_put(&watch->probed, hash_bytes(place, sizeof place), true);
        *is_new = true;
        TRY(add_uprobe(watch, source, fd, in_file));
    }
    return NULL;
}

static uint64_t place_at(const struct map_event *map, uint64_t address)
{
    return file_identity_hash(&map->identity) + (address - map->start + map->file_offset);
}

static struct error *add_breakpoint(struct call_watch *watch, uint32_t source,
                                    const struct event *mapping, uint64_t address, bool *is_new)
{
    VEC_FOR (each, &watch->breakpoints)
        if (each->pid == mapping->pid && each->address == address &&
            each->trigger->source == source)
            return NULL;
    struct trigger_set *triggers = &watch->sampler->triggers;
    struct trigger *trigger = trigger_make(triggers, source, (struct event_code){0});
    breakpoint_set(&trigger->attributes, address);
    perf_set_flag(&trigger->attributes, PERF_REMOVE_ON_EXEC, triggers->can_inherit_threads_alone);
    VEC_PUSH(&watch->breakpoints,
             {mapping->pid, address, mapping->time, place_at(&mapping->map, address), trigger});
    *is_new = true;
    return covering_add_trigger(watch->sampler, trigger, mapping->pid);
}

static struct error *arm(struct call_watch *watch, uint32_t source, const struct event *mapping,
                         const u64_vec *offsets, bool *is_new)
{
    const struct map_event *map = &mapping->map;
    if (watch->uses_uprobes)
        return add_uprobes(watch, source, mapping, offsets, is_new);
    VEC_FOR (offset, offsets)
        if (*offset - map->file_offset < map->end - map->start)
            TRY(add_breakpoint(watch, source, mapping, *offset - map->file_offset + map->start,
                               is_new));
    return NULL;
}

static const struct function_places *places_in(struct call_watch *watch, uint32_t source,
                                               const struct event *mapping)
{
    const uint64_t key = file_identity_hash(&mapping->map.identity) + source;
    struct function_places *places = idmap_get_pointer(&watch->binaries, key);
    if (places)
        return places;
    places = NEW(struct function_places);
    idmap_put_pointer(&watch->binaries, key, places);
    AUTO_FREE char *root = xasprintf("/proc/%u/root", mapping->tid);
    const char *const roots[] = {NULL, root};
    bool is_read = false;
    for (size_t i = 0; i < ARRAY_SIZE(roots) && !is_read; i++) {
        CLEANUP(module_set_deinit) struct module_set modules = {.search.sysroot = roots[i]};
        struct module *module = module_set_find(&modules, mapping->pid, &mapping->map);
        if ((is_read = module_binary(module)))
            function_places_find(module, spec_of(watch, source)->subject, places);
    }
    return places;
}

static void seek(struct call_watch *watch, uint32_t source, const struct event *mapping)
{
    const struct event_spec *spec = spec_of(watch, source);
    struct feed *feed = watch->sampler->context.feed;
    const char *file = path_base(mapping->map.path);
    const struct function_places *places = places_in(watch, source, mapping);
    if (places->has_ifunc && is_first(&watch->noted_failure, source))
        feed_note(feed, mapping->time,
                  "%s in %s only chooses among implementations, so its calls are not counted: name "
                  "the one that a CPU profile shows",
                  spec->subject, file);
    watch->found |= (uint32_t)(places->has_ifunc || places->file_offsets.count) << source;
    if (!places->file_offsets.count)
        return;
    bool is_new = false;
    struct error *error = arm(watch, source, mapping, &places->file_offsets, &is_new);
    if (error && is_first(&watch->noted_failure, source))
        feed_note(feed, mapping->time, "calls of %s in %s are missing: %s", spec->subject, file,
                  error->message);
    else if (!error && is_new && !watch->is_in_time && !watch->sampler->is_paused &&
             is_first(&watch->noted_late, source))
        feed_note(feed, mapping->time,
                  "%s could be watched only %s after %s was loaded; earlier calls are missing",
                  spec->subject, format_duration(excess(clock_now(), mapping->time)).text, file);
    error_destroy(error);
}

/* Forgets the breakpoints that the event ends. One in code that has been replaced would lie. */
static void retire(struct call_watch *watch, const struct event *event)
{
    size_t kept = 0;
    VEC_FOR (each, &watch->breakpoints) {
        const bool is_replaced =
            event->kind == EVENT_MAP &&
            each->address - event->map.start < event->map.end - event->map.start &&
            place_at(&event->map, each->address) != each->place;
        if (each->pid != event->pid || each->since > event->time ||
            (event->kind == EVENT_MAP && !is_replaced))
            watch->breakpoints.items[kept++] = *each;
        else if (is_replaced || (event->kind == EVENT_EXEC &&
                                 !perf_flag(&each->trigger->attributes, PERF_REMOVE_ON_EXEC)))
            perf_counters_close_trigger(&watch->sampler->groups->counters, each->trigger);
    }
    watch->breakpoints.count = kept;
}

static struct error *accept(struct event_sink *sink, const struct event *event)
{
    struct call_watch *watch = CONTAINER_OF(sink, struct call_watch, sink);
    if (!watch->sampler || watch->sampler->has_stopped)
        return NULL;
    if (event->kind == EVENT_MAP || event->kind == EVENT_EXEC ||
        (event->kind == EVENT_EXIT && event->tid == event->pid))
        retire(watch, event);
    if (event->kind != EVENT_MAP || !event->map.identity.size)
        return NULL;
    CALLS_FOR (source, watch)
        if (call_may_be_in(spec_of(watch, source), event->map.path))
            seek(watch, source, event);
    return NULL;
}

static bool inspect(struct slow_start *start)
{
    struct call_watch *watch = CONTAINER_OF(start, struct call_watch, slow_start);
    watch->is_in_time = true;
    sideband_drain(watch->sampler);
    watch->is_in_time = false;
    CALLS_FOR (source, watch)
        if (!(watch->found >> source & 1))
            return false;
    return true;
}

struct error *call_watch_init(struct call_watch *watch, struct perf_sampler *sampler)
{
    *watch = (struct call_watch){
        .sink.accept = accept, .slow_start.inspect = inspect, .is_in_time = true};
    VEC_FOR (spec, &sampler->context.options->events.specs) {
        if (spec->kind == SPEC_CALL && spec->file && strchr(spec->file, '/') &&
            target_is_launched(sampler->context.target) && access(spec->file, F_OK))
            return error_os(errno, "cannot find %s in %s", spec->subject, spec->file);
        watch->sampler = spec->kind == SPEC_CALL ? sampler : watch->sampler;
    }
    if (!watch->sampler)
        return NULL;
    TRY(calls_can_be_counted(&watch->uses_uprobes));
    if (!watch->uses_uprobes && sampler->context.target->is_cpu_wide)
        return error_new("call: with -a, -C or --cgroup needs uprobes, and so root and tracefs");
    return watch->uses_uprobes ? probes_open(&sampler->triggers.probes) : NULL;
}

void call_watch_deinit(struct call_watch *watch)
{
    slow_start_finish(&watch->slow_start, true);
    IDMAP_FOR (entry, &watch->binaries) {
        struct function_places *places = entry->pointer;
        VEC_FREE(&places->file_offsets);
        free(places);
    }
    idmap_deinit(&watch->binaries);
    idmap_deinit(&watch->probed);
    VEC_FREE(&watch->breakpoints);
}

void call_watch_catch_up(struct call_watch *watch, uint32_t pid, uint64_t time)
{
    CLEANUP(memory_map_deinit) struct memory_map map = {0};
    if (!watch->sampler || memory_map_read(pid, &map))
        return;
    const struct event common = {.pid = pid, .tid = pid, .time = time};
    VEC_FOR (area, &map.areas)
        if (area->executable)
            error_destroy(snapshot_area(watch->sampler->context.feed->binaries, common, &map, area,
                                        &watch->sink));
}

void call_watch_hold(struct call_watch *watch, uint32_t pid)
{
    if (watch->sampler)
        slow_start_begin(&watch->slow_start, pid);
}

void call_watch_begin(struct call_watch *watch)
{
    slow_start_finish(&watch->slow_start, false);
    watch->is_in_time = false;
}

static void note_slowdown(const struct call_watch *watch, uint32_t source)
{
    const struct perf_sampler *sampler = watch->sampler;
    const uint64_t calls = sampler->tallies.counted.by_source[source].count;
    const uint64_t samples = sampler->tallies.by_source[source].sample_count;
    uint64_t bare = 0, sampled = 0;
    if (breakpoint_time(false, &bare) == 0)
        breakpoint_time(true, &sampled);
    const uint64_t in_traps = calls * (watch->uses_uprobes ? UPROBE_COST : bare);
    const uint64_t in_samples = samples * (excess(sampled, bare) + COST_OF_YIELDING);
    const double whole = (double)tallies_cpu_time(&sampler->tallies, &sampler->triggers);
    const double added = (double)(in_traps + in_samples);
    if (added < NOTABLE_SLOWDOWN * whole || added < 10 * MILLISECOND)
        return;
    AUTO_FREE char *amount = added > 0.75 * whole ? xstrdup("many times as slow")
                             : added > 0.5 * whole
                                 ? xasprintf("about %.0f times as slow", whole / (whole - added))
                                 : xasprintf("about %.0f%% slower", 100 * added / (whole - added));
    feed_note(sampler->context.feed, clock_now(),
              "watching %s calls of %s, at about %s each, made the target %s%s",
              format_count(calls).text, spec_of(watch, source)->subject,
              format_duration((uint64_t)(added / (double)calls)).text, amount,
              in_samples > in_traps / 2 ? "; a larger -c would save part of that" : "");
}

void call_watch_conclude(struct call_watch *watch)
{
    if (!watch->sampler)
        return;
    CALLS_FOR (source, watch) {
        const struct event_spec *spec = spec_of(watch, source);
        if (watch->found >> source & 1)
            note_slowdown(watch, source);
        else
            feed_note(watch->sampler->context.feed, clock_now(),
                      "no function %s was found in %s; it may be inlined, or its symbol stripped",
                      spec->subject, spec->file ? spec->file : "the target's binaries");
    }
}

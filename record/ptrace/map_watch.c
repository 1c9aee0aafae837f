#include "record/ptrace/map_watch.h"

#include <limits.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/capture/snapshot.h"
#include "record/proc/memory_map.h"
#include "record/proc/procfs.h"
#include "symbol/module/module.h"

/* Scans take at most one part in so many of the time: after a sign of change, and without one. */
#define PROMPTED_SCAN_FACTOR 10
#define ROUTINE_SCAN_FACTOR 50
#define ROUTINE_SCAN_FACTOR_WITH_QUERIES 500

/* With more areas of code, a scan for each new one would be too dear. */
#define MANY_AREAS 512

static uint64_t program_inode(uint32_t tid)
{
    AUTO_FREE char *path = xasprintf("/proc/%u/exe", tid);
    struct stat status;
    return stat(path, &status) ? 0 : status.st_ino;
}

void map_watch_init(struct map_watch *watch, uint32_t pid, const struct map_watch *parent)
{
    *watch =
        (struct map_watch){.maps_fd = -1, .statm_fd = -1, .program = parent ? parent->program : 0};
    if (!parent) {
        procfs_name(pid, watch->program_name);
        return;
    }
    memcpy(watch->program_name, parent->program_name, sizeof watch->program_name);
    watch->libraries = parent->libraries;
    watch->vacated = parent->vacated;
    watch->check_count = parent->check_count;
    VEC_FOR (area, &parent->areas)
        VEC_PUSH(&watch->areas, *area);
}

void map_watch_deinit(struct map_watch *watch)
{
    VEC_FREE(&watch->areas);
    fd_close(&watch->maps_fd);
    fd_close(&watch->statm_fd);
}

/* The pages that are not private data: loading code changes it, and allocating does not. */
static uint64_t read_signature(const struct map_watch *watch)
{
    enum {
        DATA_FIELD = 5
    };
    char text[160], *at = text;
    if (!procfs_reread(watch->statm_fd, text, sizeof text))
        return 0;
    uint64_t fields[DATA_FIELD + 1];
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        fields[i] = strtoull(at, &at, 10);
    return fields[0] - fields[DATA_FIELD];
}

static bool is_vsyscall(const struct memory_area *area)
{
    return area->start > INT64_MAX;
}

/* The same from the areas themselves. If the process runs, statm tells of another moment. */
static uint64_t signature_of(const struct memory_map *map)
{
    uint64_t bytes = 0;
    VEC_FOR (area, &map->areas)
        if ((!area->is_writable || area->is_shared) && !is_vsyscall(area))
            bytes += area->end - area->start;
    return bytes / (uint64_t)getpagesize();
}

static struct code_area *known_area(const struct map_watch *watch, uint64_t address)
{
    const size_t number = VEC_COUNT_UP_TO(&watch->areas, start, address);
    return number && address < watch->areas.items[number - 1].end ? &watch->areas.items[number - 1]
                                                                  : NULL;
}

static bool is_known(const struct map_watch *watch, const struct memory_area *area)
{
    const struct code_area *known = known_area(watch, area->start);
    return known && code_area_matches(known, area);
}

/* A new program has its vDSO elsewhere or, without address randomisation, is another file. */
static bool is_new_program(const struct map_watch *watch, const struct memory_map *map,
                           uint64_t program, const char *name)
{
    /* With no earlier code to compare, only the name can tell. */
    if (!watch->areas.count)
        return strcmp(name, watch->program_name) != 0;
    VEC_FOR (area, &map->areas)
        if (strcmp(area->name, VDSO_PATH) == 0 && !is_known(watch, area))
            return true;
    return program != watch->program;
}

/* In the middle of an exec there is none, and the name may still be the old program's. */
static bool has_code(const struct memory_map *map)
{
    VEC_FOR (area, &map->areas)
        if (area->executable && !is_vsyscall(area))
            return true;
    return false;
}

static bool span_holds(struct address_span span, uint64_t address)
{
    return address >= span.start && address < span.end;
}

static void span_widen(struct address_span *span, const struct code_area *area)
{
    span->start = span->end ? MIN(span->start, area->start) : area->start;
    span->end = MAX(span->end, area->end);
}

static bool is_library(const struct map_watch *watch, const struct code_area *area)
{
    return area->inode && area->inode != watch->program;
}

static struct code_area send_area(struct map_watch *watch, const struct map_check *check,
                                  const struct memory_map *map, const struct memory_area *area,
                                  uint64_t time)
{
    const struct code_area sent = code_area_of(check->tid, map, area);
    if (is_library(watch, &sent))
        span_widen(&watch->libraries, &sent);
    const struct event common = {.pid = check->pid, .tid = check->tid, .time = time};
    error_destroy(snapshot_area(check->feed->binaries, common, map, area, &check->feed->sink));
    return sent;
}

static void send_changes(struct map_watch *watch, const struct map_check *check,
                         const struct memory_map *map, uint64_t time)
{
    code_area_vec areas = {0};
    VEC_FOR (area, &map->areas) {
        if (!area->executable)
            continue;
        const struct code_area *known = known_area(watch, area->start);
        const struct code_area next =
            known && !known->is_provisional && code_area_matches(known, area)
                ? *known
                : send_area(watch, check, map, area, time);
        VEC_PUSH(&areas, next);
    }
    AUTO_VEC code_area_vec earlier = watch->areas;
    watch->areas = areas;
    VEC_FOR (area, &earlier) {
        const struct code_area *now = known_area(watch, area->start);
        if (is_library(watch, area) && !(now && now->end >= area->end))
            span_widen(&watch->vacated, area);
    }
}

static void scan(struct map_watch *watch, const struct map_check *check, uint64_t time)
{
    const uint64_t began = clock_now();
    fd_close(&watch->maps_fd);
    fd_close(&watch->statm_fd);
    watch->maps_fd = procfs_open(check->tid, "maps");
    watch->statm_fd = procfs_open(check->tid, "statm");
    watch->signature = 0;
    CLEANUP(memory_map_deinit) struct memory_map map = {0};
    const uint64_t program = program_inode(check->tid);
    if (memory_map_read(check->tid, &map) || !has_code(&map))
        return;
    watch->signature = signature_of(&map);
    watch->last_scan = clock_now();
    watch->scan_cost = watch->scan_cost ? MIN(watch->last_scan - began, 2 * watch->scan_cost)
                                        : watch->last_scan - began;

    char name[THREAD_NAME_SIZE];
    if (procfs_name(check->pid, name) && is_new_program(watch, &map, program, name)) {
        watch->areas.count = 0;
        watch->libraries = watch->vacated = (struct address_span){0};
        memcpy(watch->program_name, name, sizeof name);
        feed_add(check->feed, &(struct event){.kind = EVENT_EXEC,
                                              .pid = check->pid,
                                              .tid = check->pid,
                                              .time = time,
                                              .text = name});
    }
    watch->program = program;
    send_changes(watch, check, &map, time);
}

/* Sends only the area that holds the pc, until the next scan. False if that will not do. */
static bool send_single_area(struct map_watch *watch, const struct map_check *check)
{
    char name[PATH_MAX];
    struct memory_area area;
    if (watch->areas.count < MANY_AREAS ||
        memory_area_query(watch->maps_fd, check->pc, &area, name, sizeof name) ||
        !area.executable || (area.inode && !name[0]))
        return false;
    const size_t below = VEC_COUNT_UP_TO(&watch->areas, start, area.end - 1);
    if (below && watch->areas.items[below - 1].end > area.start)
        return false;
    const struct memory_map alone = {.areas = {&area, 1, 1}};
    VEC_SPLICE(&watch->areas, below, 0, 1);
    watch->areas.items[below] = send_area(watch, check, &alone, &area, check->time);
    watch->areas.items[below].is_provisional = true;
    return true;
}

/* One library may have taken another's place. */
static bool is_current(struct map_watch *watch, uint32_t tid, struct code_area *area)
{
    if (area->verified_for == watch->check_count)
        return true;
    area->verified_for = watch->check_count;
    if (is_library(watch, area) && !code_area_has_same_header(area, tid)) {
        area->is_provisional = true;
        return false;
    }
    return code_area_is_mapped(area, tid, watch->maps_fd, &watch->can_query);
}

void map_watch_check(struct map_watch *watch, const struct map_check *check)
{
    const bool affordable =
        excess(check->time, watch->last_scan) >= PROMPTED_SCAN_FACTOR * watch->scan_cost;
    struct code_area *area = known_area(watch, check->pc);
    watch->check_count++;
    if (area ? watch->maps_fd < 0 || !is_current(watch, check->tid, area) ||
                   (affordable && read_signature(watch) != watch->signature)
             : affordable || !send_single_area(watch, check))
        scan(watch, check, check->time);
}

/* Any word may be a return address. */
static bool meets_stale_code(struct map_watch *watch, uint32_t tid, const uint64_t *words,
                             size_t count, bool *meets_vacated)
{
    const uint64_t mask = arch_native()->code_address_mask;
    const struct address_span libraries = watch->libraries;
    for (size_t i = 0; i < count; i++) {
        const uint64_t address = words[i] & mask;
        if (!span_holds(libraries, address))
            continue;
        struct code_area *area = known_area(watch, address);
        if (area && is_library(watch, area) && !is_current(watch, tid, area))
            return true;
        *meets_vacated |= !area && span_holds(watch->vacated, address);
    }
    return false;
}

void map_watch_check_callers(struct map_watch *watch, const struct map_check *check,
                             const struct sample_event *sample)
{
    bool meets_vacated = false;
    bool is_stale = meets_stale_code(watch, check->tid, sample->registers,
                                     arch_native()->register_count, &meets_vacated);
    for (size_t i = 0; i < sample->region_count && !is_stale; i++)
        is_stale = meets_stale_code(watch, check->tid, sample->regions[i].words,
                                    sample->regions[i].word_count, &meets_vacated);
    if (is_stale || (meets_vacated && read_signature(watch) != watch->signature))
        scan(watch, check, check->time);
}

void map_watch_recheck(struct map_watch *watch, const struct map_check *check)
{
    const uint64_t factor =
        watch->can_query ? ROUTINE_SCAN_FACTOR_WITH_QUERIES : ROUTINE_SCAN_FACTOR;
    if (excess(check->time, watch->last_scan) >= factor * watch->scan_cost)
        scan(watch, check, clock_now());
}

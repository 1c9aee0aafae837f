#include "record/heap/blind_spots.h"

#include <sys/stat.h>

#include "format/base/clock.h"
#include "format/base/path.h"
#include "symbol/elf/elf_lookup.h"

/* A program that has only just begun may not have come to its first library yet. */
#define LOADING_TIME (200 * MILLISECOND)

struct expected {
    uint64_t since;
    bool was_examined, is_explained;
    char name[];
};

void blind_spots_deinit(struct blind_spots *spots)
{
    IDMAP_FOR (entry, &spots->expected)
        free(entry->pointer);
    idmap_deinit(&spots->expected);
    idmap_deinit(&spots->arrivals);
}

static void tell(struct blind_spots *spots, uint64_t time, const char *subject, const char *rest)
{
    AUTO_FREE char *note = xasprintf("%s %s", subject, rest);
    if (runtimes_is_news(spots->feed->runtimes, note))
        feed_note(spots->feed, time, "%s", note);
}

void blind_spots_note_arrival(struct blind_spots *spots, uint32_t pid, uint64_t time)
{
    idmap_put(&spots->arrivals, pid, MAX(time, idmap_get(&spots->arrivals, pid)) | 1);
}

static bool has_loader(const struct elf_file *file)
{
    VEC_FOR (segment, &file->segments)
        if (segment->p_type == PT_INTERP)
            return true;
    return false;
}

static bool has_own_allocator(const struct elf_file *file)
{
    static const char *const names[] = {"malloc", "_rjem_malloc", "je_malloc", "mi_malloc"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (elf_symbol_address(file, names[i]))
            return true;
    return false;
}

/* A Python has mimalloc inside, but is wrapped above that. */
static const char *obstacle_in(const struct elf_file *file, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID))
        return "is setuid or setgid, so it loads no library for --heap, and its heap is not seen";
    if (!has_loader(file))
        return "is static, so it loads no library for --heap, and its heap is not seen; '-e "
               "page-faults' shows what makes it grow";
    return has_own_allocator(file) && !elf_symbol_address(file, "PyMem_SetAllocator")
               ? "has an allocator inside the executable, whose blocks are not seen; '--value "
                 "mapped' or '-e page-faults' shows what makes it grow"
               : NULL;
}

/* The first file that a program maps is its own. */
static void examine(struct blind_spots *spots, struct expected *expected, const struct event *event)
{
    struct elf_file *file = binaries_open_mapped(spots->feed->binaries, event->tid, &event->map);
    const bool is_program = file && !strstr(path_base(event->map.path), ".so");
    const char *obstacle = is_program ? obstacle_in(file, event->map.path) : NULL;
    elf_file_destroy(file);
    expected->was_examined = true;
    expected->is_explained = obstacle;
    if (obstacle)
        tell(spots, event->time, expected->name, obstacle);
}

static void tell_of_runtimes(struct blind_spots *spots, const struct event *event)
{
    struct program *program = runtimes_acquire(spots->feed->runtimes, event->pid);
    if (!program)
        return;
    AUTO_VEC VEC(const struct runtime *) found = {0};
    VEC_FOR (loaded, &program->runtimes)
        VEC_PUSH(&found, loaded->image->runtime);
    runtimes_release(spots->feed->runtimes, program);
    VEC_FOR (runtime, &found)
        if ((*runtime)->own_heap)
            tell(spots, event->time, (*runtime)->name, (*runtime)->own_heap);
}

static void account_for(struct blind_spots *spots, uint32_t pid, const struct expected *expected,
                        uint64_t time)
{
    if (expected && !expected->is_explained && idmap_get(&spots->arrivals, pid) < expected->since)
        tell(spots, time, expected->name,
             "did not load the library for --heap, so its heap is not seen: it may be setuid, "
             "32-bit or in another namespace, or its environment was cleared");
}

void blind_spots_follow(struct blind_spots *spots, const struct event *event)
{
    struct expected *expected = idmap_get_pointer(&spots->expected, event->pid);
    if (event->kind == EVENT_MAP && event->map.identity.size) {
        if (expected && !expected->was_examined)
            examine(spots, expected, event);
        tell_of_runtimes(spots, event);
    }
    const bool has_ended = event->kind == EVENT_EXIT && event->tid == event->pid;
    if (!has_ended && event->kind != EVENT_EXEC)
        return;
    account_for(spots, event->pid, expected, event->time);
    free(expected);
    idmap_remove(&spots->expected, event->pid);
    if (has_ended) {
        idmap_remove(&spots->arrivals, event->pid);
        return;
    }
    const size_t size = strlen(event->text) + 1;
    expected = xcalloc(1, sizeof *expected + size);
    expected->since = event->time;
    memcpy(expected->name, event->text, size);
    idmap_put_pointer(&spots->expected, event->pid, expected);
}

void blind_spots_conclude(struct blind_spots *spots)
{
    const uint64_t now = clock_now();
    IDMAP_FOR (entry, &spots->expected) {
        const struct expected *expected = entry->pointer;
        if (expected->since + LOADING_TIME < now)
            account_for(spots, (uint32_t)entry->key, expected, now);
    }
}

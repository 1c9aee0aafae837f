#include "record/proc/moved_code.h"

#include <unistd.h>

#include "format/base/file.h"
#include "format/perf/ring_record.h"
#include "record/proc/memory.h"
#include "record/proc/procfs.h"

#define PROBE_SIZE (4 * KIB)
#define MAX_PROBES 64

/* How many areas away the rest of a binary is sought. */
#define MAX_NEIGHBOURS 4

static bool is_blank(const uint8_t *bytes, size_t size)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* All of a small stretch, and samples of a large one. */
static enum move_verdict compare_memory(uint32_t tid, uint64_t address, struct cursor code)
{
    const size_t count = MIN((code.left + PROBE_SIZE - 1) / PROBE_SIZE, (size_t)MAX_PROBES);
    const size_t size = MIN(code.left, PROBE_SIZE);
    for (size_t i = 0; i < count; i++) {
        const size_t offset = i ? (code.left - size) * i / (count - 1) : 0;
        uint8_t found[PROBE_SIZE];
        if (memory_read(tid, address + offset, found, size) != size)
            return MOVE_UNDECIDED;
        if (memcmp(found, code.at + offset, size) == 0)
            continue;
        size_t same = 0;
        while (same < size - 1 && found[same] == code.at[offset + same])
            same++;
        return is_blank(found + same, size - same) ? MOVE_UNDECIDED : MOVE_NONE;
    }
    return count ? MOVE_FOUND : MOVE_NONE;
}

/* A binary that may lie under a mapping. Its file is opened only once its segments say so. */
struct suspect {
    struct binaries *binaries;
    const struct event *mapping;
    const struct map_event *origin;
    struct binary_layout layout;
    struct elf_file *file;
};

static void suspect_deinit(struct suspect *suspect)
{
    elf_file_destroy(suspect->file);
}

/* `bias` is what is added to an ELF address to get a runtime address. */
static enum move_verdict check_at(struct suspect *suspect, uint64_t bias, struct event *moved)
{
    const struct event *mapping = suspect->mapping;
    enum move_verdict best = MOVE_NONE;
    for (size_t i = 0; i < suspect->layout.count && best != MOVE_FOUND; i++) {
        const struct binary_segment *segment = &suspect->layout.segments[i];
        const uint64_t segment_start = bias + segment->address;
        const uint64_t start = MAX(mapping->map.start, segment_start);
        const uint64_t end = MIN(mapping->map.end, segment_start + segment->size);
        if (!segment->is_code || start >= end)
            continue;
        if (!suspect->file)
            suspect->file = binaries_open_mapped(suspect->binaries, mapping->tid, suspect->origin);
        if (!suspect->file)
            break;
        const uint64_t file_offset = segment->file_offset + (start - segment_start);
        struct cursor rest = cursor_at(suspect->file->image, file_offset);
        const enum move_verdict verdict =
            compare_memory(mapping->tid, start, cursor_part(&rest, end - start));
        best = MAX(best, verdict);
        if (verdict != MOVE_FOUND)
            continue;
        const uint64_t page_mask = (uint64_t)getpagesize() - 1;
        const uint64_t lead = MIN(start & page_mask, file_offset);
        *moved = *mapping;
        moved->map =
            (struct map_event){.start = start - lead,
                               .end = MIN(mapping->map.end, (end + page_mask) & ~page_mask),
                               .file_offset = file_offset - lead,
                               .path = suspect->origin->path,
                               .identity = suspect->origin->identity};
    }
    return best;
}

enum move_verdict moved_code_check(struct binaries *binaries, const struct event *mapping,
                                   const struct map_event *origin, struct event *moved)
{
    CLEANUP(suspect_deinit)
    struct suspect suspect = {binaries, mapping, origin,
                              binaries_layout(binaries, &origin->identity), NULL};
    enum move_verdict best = MOVE_NONE;
    /* Segments may share a page of the file, so the origin may be of any that has its first. */
    for (size_t i = 0; i < suspect.layout.count && best != MOVE_FOUND; i++) {
        const struct binary_segment *segment = &suspect.layout.segments[i];
        if (origin->file_offset - segment->file_offset >= segment->size &&
            segment->file_offset - origin->file_offset >= (uint64_t)getpagesize())
            continue;
        const uint64_t address = segment->address + (origin->file_offset - segment->file_offset);
        const enum move_verdict verdict = check_at(&suspect, origin->start - address, moved);
        best = MAX(best, verdict);
    }
    return best;
}

static struct map_event identify(struct binaries *binaries, const struct event *mapping,
                                 struct map_event map)
{
    struct event event = *mapping;
    event.map = map;
    event.map.file_offset = 0; /* it need not be code, so no archive is to be searched for it */
    binaries_identify(binaries, &event);
    event.map.file_offset = map.file_offset;
    return event.map;
}

/* The nearest binary on one side, with nothing but copies and small gaps in between. */
static bool find_beside(struct binaries *binaries, const struct event *mapping,
                        const struct memory_map *map, size_t index, bool upwards,
                        struct event *moved)
{
    for (size_t steps = 0; steps < MAX_NEIGHBOURS; steps++) {
        const size_t next = upwards ? index + 1 : index - 1;
        if (next >= map->areas.count ||
            map->areas.items[MAX(index, next)].start - map->areas.items[MIN(index, next)].end >
                4 * MIB)
            return false;
        index = next;
        const struct memory_area *area = &map->areas.items[index];
        if (area->is_shared || !mapped_path_is_file(area->name))
            continue;
        const struct map_event origin = identify(binaries, mapping, memory_area_mapping(area));
        if (!origin.may_be_moved_code)
            return moved_code_check(binaries, mapping, &origin, moved) == MOVE_FOUND;
    }
    return false;
}

static uint64_t entry_point_of(uint32_t tid)
{
    AUTO_BUF struct buf vector = {0};
    AUTO_CLOSE int fd = procfs_open(tid, "auxv");
    if (fd < 0 || fd_read_all(fd, 64 * KIB, &vector))
        return 0;
    for (struct cursor in = cursor_over(vector.bytes, vector.size); in.left;) {
        const uint64_t type = cursor_u64(&in), value = cursor_u64(&in);
        if (type == AT_ENTRY)
            return value;
    }
    return 0;
}

/* A program may move all of its segments, so that nothing of its file is mapped any more. */
static bool find_in_program(struct binaries *binaries, const struct event *mapping,
                            const struct memory_map *map, struct event *moved)
{
    AUTO_FREE char *link = xasprintf("/proc/%u/exe", mapping->tid);
    AUTO_FREE char *path = procfs_link(link);
    if (!path)
        return false;
    VEC_FOR (area, &map->areas)
        if (area->executable && strcmp(area->name, path) == 0)
            return false;
    struct stat status;
    if (stat(link, &status))
        return false;
    const struct map_event origin =
        identify(binaries, mapping, (struct map_event){.path = path, .inode = status.st_ino});
    CLEANUP(suspect_deinit)
    struct suspect suspect = {binaries, mapping, &origin,
                              binaries_layout(binaries, &origin.identity), NULL};
    return check_at(&suspect, entry_point_of(mapping->tid) - suspect.layout.entry_point, moved) ==
           MOVE_FOUND;
}

bool moved_code_find(struct binaries *binaries, const struct event *mapping,
                     const struct memory_map *map, const struct memory_area *area,
                     struct event *moved)
{
    const size_t index = (size_t)(area - map->areas.items);
    return find_beside(binaries, mapping, map, index, false, moved) ||
           find_beside(binaries, mapping, map, index, true, moved) ||
           find_in_program(binaries, mapping, map, moved);
}

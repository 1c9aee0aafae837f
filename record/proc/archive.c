#include "record/proc/archive.h"

#include <inttypes.h>
#include <unistd.h>

#include "format/base/file.h"

/* How far into a binary its code may be mapped from, and still be traced to its header. */
#define MAX_DISTANCE (128 * MIB)

static bool maps_code_of(const struct elf_file *file, uint64_t file_offset, uint64_t size)
{
    VEC_FOR (segment, &file->segments)
        if (elf_segment_is_code(segment) && (file_offset - segment->p_offset < segment->p_filesz ||
                                             segment->p_offset - file_offset < size))
            return true;
    return false;
}

struct elf_file *archive_find_binary(const char *archive, uint64_t file_offset)
{
    const uint64_t page_size = (uint64_t)getpagesize();
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(archive, &status);
    for (uint64_t distance = 0; fd >= 0 && distance < MIN(file_offset, MAX_DISTANCE);
         distance += page_size) {
        char magic[SELFMAG];
        if (pread(fd, magic, SELFMAG, (off_t)(file_offset - distance)) != SELFMAG)
            break;
        struct elf_file *file = NULL;
        if (memcmp(magic, ELFMAG, SELFMAG) == 0)
            error_destroy(elf_file_open_at(archive, file_offset - distance, &file));
        if (file && maps_code_of(file, distance, page_size))
            return file;
        elf_file_destroy(file);
    }
    return NULL;
}

/* A member's header is followed by its name, by a field of any length, and then by its data. */
static char *name_in_zip(struct cursor archive, uint64_t data_offset)
{
    enum {
        SIGNATURE = 0x04034b50,
        LENGTHS_OFFSET = 26,
        HEADER_SIZE = 30,
        MAX_SIZE = HEADER_SIZE + 2 * UINT16_MAX
    };
    for (uint64_t size = HEADER_SIZE; size <= MIN(data_offset, (uint64_t)MAX_SIZE); size++) {
        struct cursor header = cursor_at(archive, data_offset - size);
        if (cursor_u32(&header) != SIGNATURE)
            continue;
        cursor_take(&header, LENGTHS_OFFSET - sizeof(uint32_t));
        const uint64_t name_size = cursor_fixed(&header, 2), extra_size = cursor_fixed(&header, 2);
        const struct cursor name = cursor_part(&header, name_size);
        if (name.left && HEADER_SIZE + name_size + extra_size == size)
            return xstrndup((const char *)name.at, name.left);
    }
    return NULL;
}

static char *name_in_tar(struct cursor archive, uint64_t data_offset)
{
    enum {
        NAME_SIZE = 100,
        MAGIC_OFFSET = 257,
        HEADER_SIZE = 512
    };
    struct cursor rest = cursor_at(archive, data_offset - HEADER_SIZE);
    const char *header = (const char *)cursor_take(&rest, HEADER_SIZE);
    return header && memcmp(header + MAGIC_OFFSET, "ustar", strlen("ustar")) == 0
               ? xstrndup(header, NAME_SIZE)
               : NULL;
}

char *archive_name_of(const struct elf_file *member)
{
    const uint64_t offset = member->identity.archive_offset;
    AUTO_FREE char *name = name_in_tar(member->whole_file, offset);
    if (!name)
        name = name_in_zip(member->whole_file, offset);
    return name && *name && !strstr(name, ARCHIVE_SEPARATOR)
               ? TAKE(name)
               : xasprintf("binary-at-0x%" PRIx64, offset);
}

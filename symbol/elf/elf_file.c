#include "symbol/elf/elf_file.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/base/file.h"
#include "format/base/file_map.h"
#include "format/base/strtab.h"
#include "symbol/elf/implied_sections.h"

static struct cursor file_part(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    struct cursor rest = cursor_at(file->image, offset);
    return cursor_part(&rest, size);
}

static void read_segments(struct elf_file *file)
{
    struct cursor table = cursor_at(file->image, file->header.e_phoff);
    for (size_t i = 0; i < file->header.e_phnum && table.left >= sizeof(Elf64_Phdr); i++) {
        Elf64_Phdr segment;
        cursor_copy(&table, &segment, sizeof segment);
        VEC_PUSH(&file->segments, segment);
    }
}

static void read_sections(struct elf_file *file)
{
    if (!file->header.e_shoff)
        return;
    struct cursor table = cursor_at(file->image, file->header.e_shoff);
    /* Numbers too large for the file's header are kept in section 0. */
    Elf64_Shdr first;
    cursor_copy(&(struct cursor){table.at, table.left, false}, &first, sizeof first);
    const uint64_t count = file->header.e_shnum ? file->header.e_shnum : first.sh_size;
    const size_t names =
        file->header.e_shstrndx == SHN_XINDEX ? first.sh_link : file->header.e_shstrndx;
    for (size_t i = 0; i < count && table.left >= sizeof first; i++) {
        struct elf_section section = {.name = ""};
        cursor_copy(&table, &section.header, sizeof section.header);
        if (section.header.sh_type != SHT_NOBITS && section.header.sh_type != SHT_NULL)
            section.data = file_part(file, section.header.sh_offset, section.header.sh_size);
        VEC_PUSH(&file->sections, section);
    }
    if (names >= file->sections.count)
        return;
    VEC_FOR (section, &file->sections) {
        struct cursor name = cursor_at(file->sections.items[names].data, section->header.sh_name);
        section->name = cursor_string(&name);
    }
}

static void imply_sections(struct elf_file *file)
{
    AUTO_VEC implied_section_vec implied = {0};
    implied_sections_list(file->image, file->segments.items, file->segments.count, &implied);
    VEC_FOR (each, &implied)
        VEC_PUSH(&file->sections, {each->name, each->header,
                                   file_part(file, each->header.sh_offset, each->header.sh_size)});
    file->has_implied_sections = true;
}

static void find_build_id(struct elf_file *file, struct cursor notes, uint64_t alignment)
{
    const uint64_t mask = alignment == 8 ? 7 : 3;
    while (notes.left && !file->identity.build_id.size) {
        const uint64_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
        const uint32_t type = cursor_u32(&notes);
        const struct cursor name = cursor_part(&notes, name_size);
        cursor_take(&notes, -(sizeof(Elf64_Nhdr) + name_size) & mask);
        const struct cursor id = cursor_part(&notes, size);
        cursor_take(&notes, -size & mask);
        if (type == NT_GNU_BUILD_ID && name.left == 4 && memcmp(name.at, "GNU", 4) == 0)
            file->identity.build_id = build_id_from(id.at, id.left);
    }
}

static void reach_to(uint64_t *end, const struct elf_file *file, uint64_t offset, uint64_t size)
{
    if (!file_part(file, offset, size).failed)
        *end = MAX(*end, offset + size);
}

/* In an archive, a file ends with the last thing that its headers tell of. */
static uint64_t own_size(const struct elf_file *file)
{
    uint64_t end = sizeof file->header;
    reach_to(&end, file, file->header.e_phoff, file->segments.count * sizeof(Elf64_Phdr));
    reach_to(&end, file, file->header.e_shoff, file->sections.count * sizeof(Elf64_Shdr));
    VEC_FOR (segment, &file->segments)
        reach_to(&end, file, segment->p_offset, segment->p_filesz);
    VEC_FOR (section, &file->sections)
        if (section->data.left)
            reach_to(&end, file, section->header.sh_offset, section->data.left);
    return end;
}

static struct error *parse(struct elf_file *file, struct elf_file **result)
{
    struct cursor start = file->image;
    cursor_copy(&start, &file->header, sizeof file->header);
    const unsigned char *ident = file->header.e_ident;
    if (memcmp(ident, ELFMAG, SELFMAG) != 0 || ident[EI_CLASS] != ELFCLASS64 ||
        ident[EI_DATA] != ELFDATA2LSB) {
        struct error *error = error_coded(ENOEXEC, "%s " NOT_ELF_MESSAGE, file->path);
        elf_file_destroy(file);
        return error;
    }
    read_segments(file);
    read_sections(file);
    if (file->identity.archive_offset)
        file->identity.size = file->image.left = MIN(file->image.left, own_size(file));
    if (!file->sections.count)
        imply_sections(file);
    VEC_FOR (section, &file->sections)
        if (section->header.sh_type == SHT_NOTE)
            find_build_id(file, section->data, section->header.sh_addralign);
    VEC_FOR (segment, &file->segments)
        if (segment->p_type == PT_NOTE)
            find_build_id(file, file_part(file, segment->p_offset, segment->p_filesz),
                          segment->p_align);
    *result = file;
    return NULL;
}

struct error *elf_file_open(const char *path, struct elf_file **file)
{
    return elf_file_open_at(path, 0, file);
}

struct error *elf_file_open_at(const char *path, uint64_t offset, struct elf_file **file)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(path, &status);
    if (fd < 0)
        return errno == EINVAL ? error_coded(EINVAL, "%s is not a regular file", path)
                               : error_os(errno, "cannot open %s", path);
    const size_t size = (size_t)status.st_size;
    const uint8_t *bytes = size ? file_map(fd, size) : NULL;
    if (size && !bytes)
        return error_os(errno, "cannot map %s", path);
    struct elf_file *opened = NEW(struct elf_file);
    opened->path = xstrdup(path);
    opened->fd = fd_take(&fd);
    opened->whole_file = cursor_over(bytes, size);
    opened->image = cursor_at(opened->whole_file, offset);
    const uint64_t stamp[] = {status.st_ino, (uint64_t)status.st_ctim.tv_sec,
                              (uint64_t)status.st_ctim.tv_nsec};
    opened->identity = (struct file_identity){.size = size,
                                              .mtime = file_mtime(&status),
                                              .archive_offset = offset,
                                              .stamp = (uint32_t)hash_bytes(stamp, sizeof stamp)};
    return parse(opened, file);
}

struct elf_file *elf_file_reopen(int fd, uint64_t offset)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    struct elf_file *file = NULL;
    if (fd >= 0)
        error_destroy(elf_file_open_at(path, offset, &file));
    return file;
}

struct error *elf_file_adopt(const char *name, uint8_t *bytes, size_t size, struct elf_file **file)
{
    struct elf_file *opened = NEW(struct elf_file);
    opened->path = xstrdup(name);
    opened->fd = -1;
    opened->image = cursor_over(bytes, size);
    return parse(opened, file);
}

void elf_file_destroy(struct elf_file *file)
{
    if (!file)
        return;
    if (file->fd < 0)
        free((uint8_t *)file->image.at);
    else
        file_unmap(file->whole_file.at, file->whole_file.left);
    fd_close(&file->fd);
    VEC_FREE(&file->segments);
    VEC_FREE(&file->sections);
    free(file->path);
    free(file);
}

bool elf_file_has_changed(const struct elf_file *file)
{
    struct stat status;
    return fstat(file->fd, &status) == 0 && ((uint64_t)status.st_size != file->whole_file.left ||
                                             file_mtime(&status) != file->identity.mtime);
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

Elf *elf_file_handle(const struct elf_file *file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    /* libdw looks for split units beside a file that it can trace to a descriptor. */
    if (file->fd >= 0 && !file->identity.archive_offset)
        return elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
    /* libelf takes memory to be its own to write to. The mapping is private. */
    const size_t lead = (uintptr_t)file->image.at % (size_t)getpagesize();
    if (file->fd >= 0 &&
        mprotect((uint8_t *)file->image.at - lead, lead + file->image.left, PROT_READ | PROT_WRITE))
        return NULL;
    return elf_memory((char *)file->image.at, file->image.left);
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
    VEC_FOR (section, &file->sections)
        if (section->data.left && strcmp(section->name, name) == 0)
            return section;
    return NULL;
}

const struct elf_section *elf_file_debug_section(const struct elf_file *file, const char *suffix)
{
    AUTO_FREE char *name = xasprintf(".debug_%s", suffix);
    AUTO_FREE char *compressed_name = xasprintf(".zdebug_%s", suffix);
    const struct elf_section *section = elf_file_section(file, name);
    return section ? section : elf_file_section(file, compressed_name);
}

bool elf_file_has_packed_dwarf(const struct elf_file *file)
{
    const struct elf_section *info = elf_file_section(file, ".debug_info");
    return (info && info->header.sh_flags & SHF_COMPRESSED) ||
           elf_file_section(file, ".zdebug_info") || elf_file_section(file, ".gnu_debugaltlink");
}

struct cursor elf_file_segment_bytes(const struct elf_file *file, const Elf64_Phdr *segment)
{
    return file_part(file, segment->p_offset, segment->p_filesz);
}

/* Each segment has a bias of its own. */
bool elf_file_address_of(const struct elf_file *file, uint64_t file_offset, uint64_t *elf_address)
{
    bool found = false;
    VEC_FOR (segment, &file->segments) {
        if (segment->p_type != PT_LOAD || file_offset - segment->p_offset >= segment->p_filesz)
            continue;
        *elf_address = segment->p_vaddr + (file_offset - segment->p_offset);
        found = true;
        if (segment->p_flags & PF_X)
            break;
    }
    return found;
}

struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t elf_address)
{
    VEC_FOR (segment, &file->segments)
        if (segment->p_type == PT_LOAD && elf_address - segment->p_vaddr < segment->p_filesz)
            return cursor_at(file_part(file, segment->p_offset, segment->p_filesz),
                             elf_address - segment->p_vaddr);
    return (struct cursor){.failed = true};
}

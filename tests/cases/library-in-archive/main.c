#include "burn.h"
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef OFFSET
#define OFFSET 0 /* of the library in the archive; build.sh gives it */
#endif

typedef void entry_point(void (*callback)(void));

/* Maps the segments of a library that needs no relocation straight from the archive. */
static entry_point *load(const char *archive, off_t offset)
{
    Elf64_Ehdr header;
    int fd = open(archive, O_RDONLY);
    char *base = mmap(0, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED || pread(fd, &header, sizeof header, offset) != sizeof header)
        return 0;
    for (int i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (pread(fd, &segment, sizeof segment, offset + header.e_phoff + i * sizeof segment) < 0)
            return 0;
        size_t lead = segment.p_vaddr % getpagesize();
        if (segment.p_type == PT_LOAD && segment.p_filesz &&
            mmap(base + segment.p_vaddr - lead, segment.p_filesz + lead,
                 PROT_READ | (segment.p_flags & PF_X ? PROT_EXEC : 0), MAP_PRIVATE | MAP_FIXED, fd,
                 offset + segment.p_offset - lead) == MAP_FAILED)
            return 0;
    }
    close(fd);
    return (entry_point *)(base + header.e_entry);
}

static KEEP void host_callback(void)
{
    BURN(150);
}
static KEEP void use_plugin(entry_point *entry)
{
    entry(host_callback);
}

int main(void)
{
    entry_point *entry = load("bundle.zip", OFFSET);
    if (!entry)
        return 1;
    use_plugin(entry);
    return 0;
}

/*
 * unpacker MS ARCHIVE OFFSET...: maps the library at each offset straight from the archive, and
 * says "ready". Then calls their entry points in turns, until it has used MS of CPU time.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

typedef void entry_point(void);

/* The library must need no relocation. */
static entry_point *load(int fd, off_t offset)
{
    const Elf64_Ehdr *header = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, offset);
    char *base = mmap(NULL, 8 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const Elf64_Phdr *segments = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
    for (const Elf64_Phdr *each = segments; each < segments + header->e_phnum; each++) {
        const size_t lead = each->p_vaddr % getpagesize();
        if (each->p_type == PT_LOAD && each->p_filesz &&
            mmap(base + each->p_vaddr - lead, each->p_filesz + lead,
                 PROT_READ | (each->p_flags & PF_X ? PROT_EXEC : 0), MAP_PRIVATE | MAP_FIXED, fd,
                 offset + (off_t)(each->p_offset - lead)) == MAP_FAILED)
            exit(1);
    }
    return (entry_point *)(base + header->e_entry);
}

int main(int argc, char **argv)
{
    entry_point *entries[8] = {0};
    const int fd = open(argv[2], O_RDONLY);
    for (int i = 3; i < argc && i < 10; i++)
        entries[i - 3] = load(fd, atol(argv[i]));
    close(fd);
    puts("ready");
    fflush(stdout);
    FOR_CPU_MS(atol(argv[1]))
    for (entry_point **entry = entries; *entry; entry++)
        (*entry)();
    return 0;
}

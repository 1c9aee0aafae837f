/*
 * mover HOW MS: replaces its whole code segment by a copy, as servers do to get huge pages. Then
 * says "ready", and uses MS of CPU time in main;outer;leaf. HOW is one of:
 *   anonymous, shared   memory that is filled elsewhere, and moved into place
 *   memfd, file         a scratch file, as on hugetlbfs, with room to spare
 *   everything          as anonymous, and for its other segments too
 *   altered             as anonymous, but the copy has other code in it
 *   daemon              as anonymous, and then it goes on in a child and ends at once
 *   slow                as anonymous, but leaf's page stays empty for a while
 */
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

#define PAGE ((size_t)getpagesize())
#define ANY_ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)
#define OWN_PAGE __attribute__((section("apart"), aligned(LARGEST_PAGE)))

static KEEP OWN_PAGE void leaf(long ms)
{
    BURN(ms);
}

static KEEP OWN_PAGE void outer(long ms)
{
    char pad[100];
    TOUCH(pad);
    leaf(ms);
}

static const char *how;

static int is(const char *name)
{
    return strcmp(how, name) == 0;
}

static void move_to_file(char *start, size_t size)
{
    const int fd = is("memfd") ? memfd_create("text", 0) : open("text", O_RDWR | O_CREAT, 0700);
    unlink("text");
    if (write(fd, start, size) != (ssize_t)size || ftruncate(fd, 2 << 20) ||
        mmap(start, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0) != start)
        exit(1);
}

static void move_to_memory(char *start, size_t size, int access)
{
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      (is("shared") ? MAP_SHARED : MAP_PRIVATE) | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, start, size);
    if (is("altered"))
        memset(copy + ((char *)leaf - start) + PAGE / 2, 0xc3, 16);
    if (mprotect(copy, size, access) ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start ||
        mprotect(start, size, access | PROT_WRITE))
        exit(1);
}

static void move_slowly(char *page)
{
    char saved[LARGEST_PAGE];
    memcpy(saved, page, PAGE);
    if (mmap(page, PAGE, ANY_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page)
        exit(1);
    BURN(250);
    memcpy(page, saved, PAGE);
    __builtin___clear_cache(page, page + PAGE);
    usleep(250000);
}

static int move_program(struct dl_phdr_info *program, size_t info_size __attribute__((unused)),
                        void *context __attribute__((unused)))
{
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) segment = program->dlpi_phdr[i];
        const size_t lead = segment.p_vaddr % PAGE;
        char *start = (char *)(program->dlpi_addr + segment.p_vaddr - lead);
        const size_t size = (lead + segment.p_memsz + PAGE - 1) / PAGE * PAGE;
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X || is("everything")))
            continue;
        if (is("memfd") || is("file"))
            move_to_file(start, size);
        else
            move_to_memory(start, size, PROT_READ | (segment.p_flags & PF_X ? PROT_EXEC : 0));
    }
    return 1;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    how = argv[1];
    if (is("slow"))
        move_slowly((char *)leaf);
    else
        dl_iterate_phdr(move_program, NULL);
    if (is("daemon") && fork())
        _exit(0);
    puts("ready");
    fflush(stdout);
    outer(atol(argv[2]));
    return 0;
}

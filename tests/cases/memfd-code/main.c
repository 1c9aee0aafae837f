#define _GNU_SOURCE
#include "burn.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static int copy_to_memory(const char *path)
{
    int from = open(path, O_RDONLY), to = memfd_create("payload", 0);
    /* It may stop after any 64 KB. */
    for (ssize_t sent; (sent = sendfile(to, from, 0, 1 << 24));)
        if (sent < 0)
            exit(1);
    close(from);
    return to;
}

static KEEP void run_plugin(const char *file)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy_to_memory(file));
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        exit(1);
    ((void (*)(void))dlsym(library, "entry"))();
}

static KEEP void own_work(void)
{
    BURN(100);
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        int self = copy_to_memory(argv[0]);
        fexecve(self, (char *[]){"payload", "again", 0}, environ);
        return 1;
    }
    own_work();
    run_plugin("first.bin");
    run_plugin("second.bin");
    return 0;
}

/*
 * jit map|dump [OWNER]: runs "first", then "second" at the same address for twice as long, and
 * lists them in a perf map as it goes, or in a jitdump at the very end. OWNER is given the map.
 */
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"
#include "stopwatch.h"

#if defined __x86_64__
#define MACHINE EM_X86_64
/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const uint8_t loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
#elif defined __aarch64__
#define MACHINE EM_AARCH64
/* stp x29, x30, [sp, -16]!; mov x29, sp; 1: subs x0, x0, 1; b.ne 1b; ldp x29, x30, [sp], 16; ret */
static const uint32_t loop[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#endif

struct load_record {
    uint32_t kind, size;
    uint64_t time;
    uint32_t pid, tid;
    uint64_t vma, address, code_size, index;
    char name[16];
};

static KEEP void run(const uint8_t *code, long ms)
{
    FOR_CPU_MS(ms)
    ((void (*)(long))code)(1000000);
}

int main(int argc, char **argv)
{
    const int as_dump = strcmp(argv[1], "dump") == 0;
    char path[64];
    snprintf(path, sizeof path, as_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    FILE *file = fopen(path, "w+");
    uint8_t *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!file || code == MAP_FAILED || (argc > 2 && chown(path, atoi(argv[2]), -1)))
        return 1;
    puts(path);
    memcpy(code, loop, sizeof loop);
    __builtin___clear_cache((char *)code, (char *)code + sizeof loop);
    if (as_dump) {
        fwrite((uint32_t[10]){0x4a695444, 1, 40, MACHINE}, 40, 1, file);
        if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) == MAP_FAILED)
            return 1;
    }
    for (uint64_t i = 0; i < 2; i++) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        struct load_record load = {.size = sizeof load + sizeof loop,
                                   .time = now.tv_sec * 1000000000 + now.tv_nsec,
                                   .address = (uintptr_t)code,
                                   .code_size = sizeof loop,
                                   .index = i};
        snprintf(load.name, sizeof load.name, "%s", i ? "second; kind" : "first kind");
        if (as_dump) {
            fwrite(&load, sizeof load, 1, file);
            fwrite(loop, sizeof loop, 1, file);
        } else {
            fprintf(file, "not a line\n%p %zx %s\r\n", code, sizeof loop, load.name);
            fflush(file);
        }
        MEASURE(i ? "second" : "first", run(code, i ? 400 : 200));
        usleep(200000);
    }
    return fclose(file);
}

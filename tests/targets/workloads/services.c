/*
 * services PYTHON SCRIPT: a tree of 200 processes like a server's, which keeps about one CPU busy.
 * Says "ready" when all have begun. SIGTERM to its process group ends it.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"

#define BUSY_MS 22 /* of each 100, for each of the four that are busy */
#define JOB_MS 20
#define CODE_SLOTS 256
#define SLOT_SIZE 32

#if defined __x86_64__
/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const uint8_t loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
#elif defined __aarch64__
/* stp x29, x30, [sp, -16]!; mov x29, sp; 1: subs x0, x0, 1; b.ne 1b; ldp x29, x30, [sp], 16; ret */
static const uint32_t loop[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#endif

static char **arguments;
static char map_path[64];

static void await_tick(long interval_ms)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const long phase = now.tv_sec * 1000 + now.tv_nsec / 1000000 + getpid() * 37L;
    usleep(1000 * (interval_ms - phase % interval_ms));
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static KEEP void sort_texts(int count)
{
    char *texts[count];
    for (int i = 0; i < count; i++)
        snprintf(texts[i] = malloc(32), 32, "%f", drand48());
    qsort(texts, count, sizeof *texts, compare_texts);
    for (int i = 0; i < count; i++)
        free(texts[i]);
}

static KEEP void handle_request(int depth)
{
    char frame[256];
    TOUCH(frame);
    if (depth)
        handle_request(depth - 1);
    else
        sort_texts(500);
    TOUCH(frame);
}

static void serve(int is_busy)
{
    for (;; await_tick(is_busy ? 100 : 5000)) {
        sort_texts(20);
        FOR_CPU_MS(is_busy ? BUSY_MS : 0)
        handle_request(lrand48() % 40);
    }
}

static void *wait_in_pool(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void serve_with_pool(int is_busy)
{
    for (int i = 0; i < 4; i++)
        pthread_create(&(pthread_t){0}, NULL, wait_in_pool, NULL);
    serve(is_busy);
}

static void remove_map(int signal_number)
{
    unlink(map_path);
    _exit(128 + signal_number);
}

/* The busy one compiles a function now and then, for as long as it runs. */
static void run_jit(int is_busy)
{
    snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", getpid());
    signal(SIGTERM, remove_map);
    FILE *map = fopen(map_path, "w");
    char *code = mmap(NULL, CODE_SLOTS * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!map || code == MAP_FAILED)
        exit(1);
    for (long round = 0, compiled = 0;; round++, await_tick(is_busy ? 100 : 5000)) {
        for (; compiled < CODE_SLOTS + (is_busy ? round / 10 : 0); compiled++) {
            char *slot = memcpy(code + compiled % CODE_SLOTS * SLOT_SIZE, loop, sizeof loop);
            __builtin___clear_cache(slot, slot + sizeof loop);
            fprintf(map, "%p %zx method_%ld\n", slot, sizeof loop, compiled);
        }
        fflush(map);
        FOR_CPU_MS(is_busy ? BUSY_MS : 0)
        ((void (*)(long))(code + lrand48() % CODE_SLOTS * SLOT_SIZE))(500000);
    }
}

static void run_python(int is_busy)
{
    char ms[16];
    snprintf(ms, sizeof ms, "%d", is_busy ? BUSY_MS : 0);
    execl(arguments[1], arguments[1], arguments[2], ms, NULL);
}

static void run_jobs(int is_busy)
{
    for (; is_busy; await_tick(1000)) {
        if (!fork())
            _exit(execl(arguments[0], "job", NULL));
        wait(NULL);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        void (*run)(int is_busy);
        int count, busy_count;
    } kinds[] = {{serve, 142, 1},
                 {serve_with_pool, 20, 1},
                 {run_jit, 16, 1},
                 {run_python, 16, 1},
                 {run_jobs, 5, 5}};
    arguments = argv;
    if (argc < 3) {
        FOR_CPU_MS(JOB_MS)
        handle_request(3);
        return 0;
    }
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++)
        for (int i = 0; i < kinds[kind].count; i++)
            if (!fork()) {
                prctl(PR_SET_PDEATHSIG, SIGTERM);
                kinds[kind].run(i < kinds[kind].busy_count);
                return 1;
            }
    puts("ready");
    fflush(stdout);
    wait(NULL);
    return 1;
}

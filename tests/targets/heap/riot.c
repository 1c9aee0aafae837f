/*
 * riot ROUNDS: 64 threads pass blocks to each other, while signal handlers allocate and map, and
 * some of the threads fork. It frees everything, and prints a sum of what the blocks held.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define THREADS 64
#define SLOTS 4096

static _Atomic(long *) slots[SLOTS];
static atomic_long sum;
static long rounds;
static pthread_t threads[THREADS];
static __thread volatile sig_atomic_t may_allocate;

/* The C library's allocator is not for signal handlers, unless it is known not to be interrupted.
 */
static void handle(int number)
{
    const int saved = errno;
    munmap(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 20);
    if (may_allocate) {
        void *volatile block =
            malloc(50000 + (size_t)number); // NOLINT(*-signal-handler,cert-sig30-c)
        free(block);                        // NOLINT(*-signal-handler,cert-sig30-c)
    }
    errno = saved;
}

static void drop(long *block)
{
    sum += block ? *block : 0;
    free(block);
}

static KEEP long *make(long value, size_t size)
{
    errno = EDOM;
    long *block = malloc(sizeof value + size);
    if (errno != EDOM && errno != ENOMEM)
        abort();
    *block = value;
    return realloc(block, sizeof value + 2 * size);
}

static void *run(void *argument)
{
    unsigned seed = (unsigned)((pthread_t *)argument - threads);
    const int forks = seed % 8 == 0;
    for (long round = 0; round < rounds; round++) {
        const unsigned random = (unsigned)rand_r(&seed);
        drop(atomic_exchange(&slots[random % SLOTS], make(round, random % 3000)));
        if (round % 512 == 0) {
            may_allocate = 1;
            raise(SIGALRM);
            may_allocate = 0;
        }
        if (round != rounds / 2 || !forks)
            continue;
        int status;
        const pid_t child = fork();
        for (int i = 0; !child && i < SLOTS; i++)
            drop(atomic_exchange(&slots[i], NULL));
        if (!child)
            _exit(0);
        if (waitpid(child, &status, 0) != child || status)
            abort();
    }
    return NULL;
}

int main(int count, char **words)
{

    rounds = count > 1 ? atol(words[1]) : 0;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    puts("ready");
    fflush(stdout);
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run, &threads[i]);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < SLOTS; i++)
        drop(slots[i]);
    printf("%ld\n", (long)sum);
    return 0;
}

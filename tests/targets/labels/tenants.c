/* Labels its work, and pauses. The first argument says how. */
#include <pthread.h>
#include <sprof.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile uint64_t sink;
static void *volatile kept;

static uint64_t cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static uint64_t rounds_per_ms = 100000, seed = 1;

/* It varies, so that no period of the work keeps step with the samples. */
static inline __attribute__((always_inline)) void work(uint64_t us)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    for (uint64_t i = rounds_per_ms * us * (75 + (seed >> 33) % 51) / 100000; i; i--)
        sink += i;
}

#define WORKER(name)                                                                               \
    __attribute__((noipa)) static void name(uint64_t us)                                           \
    {                                                                                              \
        work(us);                                                                                  \
    }
WORKER(for_ann)
WORKER(for_bob)
WORKER(measured)
WORKER(unmeasured)

static void calibrate(void)
{
    const uint64_t began = cpu_us();
    for (int i = 0; i < 20; i++)
        unmeasured(500);
    rounds_per_ms = rounds_per_ms * 10000 / (cpu_us() - began + 1);
}

static void *alternate(void *unused)
{
    sprof_label("region", "eu");
    for (const uint64_t end = cpu_us() + 400000; cpu_us() < end;) {
        sprof_label("tenant", "ann");
        for_ann(200);
        sprof_label("tenant", "bob");
        for_bob(200);
    }
    return unused;
}

static void in_thread_and_child(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, alternate, NULL);
    pthread_join(thread, NULL);
    sprof_label("tenant", "ann");
    if (!fork()) {
        for_ann(50000);
        alternate(NULL);
        _exit(0);
    }
    wait(NULL);
}

static void wait_and_allocate(void)
{
    for_bob(100000);
    sprof_label("tenant", "ann");
    usleep(300000);
    kept = malloc(20000000);
    sprof_label("tenant", NULL);
    kept = malloc(10000000);
}

static void many_values(void)
{
    char text[400] = {0};
    memset(text, 'x', sizeof text - 1);
    sprof_label("long", text);
    sprof_label("wait", "\033[2J;<b>");
    for (int i = 0; i < 8000; i++) {
        snprintf(text, sizeof text, "%d", i);
        sprof_label("request", text);
        for_ann(250);
    }
}

/* Prints the CPU time of the regions, in ms. */
static void regions(void)
{
    uint64_t inside = 0;
    sprof_pause();
    for (int i = 0; i < 6000; i++) {
        unmeasured(200);
        const uint64_t began = cpu_us();
        sprof_resume();
        measured(100);
        sprof_pause();
        inside += cpu_us() - began;
    }
    usleep(200000);
    printf("%f\n", (double)inside / 1000);
}

static void by_itself(const char *path, const char *const *options)
{
    printf("%d ", sprof_stop());
    unmeasured(50000);
    const int result = sprof_start(path, options);
    printf("%d %s|", result, sprof_message());
    if (result)
        return;
    printf("%d %d ", sprof_start(path, NULL), wait(NULL));
    sprof_resume();
    for (const uint64_t end = cpu_us() + 200000; cpu_us() < end;)
        measured(1000);
    printf("%d\n", sprof_stop());
    unmeasured(50000);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    calibrate();
    if (strcmp(argv[1], "alternate") == 0)
        in_thread_and_child();
    else if (strcmp(argv[1], "wait") == 0)
        wait_and_allocate();
    else if (strcmp(argv[1], "many") == 0)
        many_values();
    else if (strcmp(argv[1], "regions") == 0)
        regions();
    else
        by_itself(argv[1], (const char *const *)argv + 2);
    return 0;
}

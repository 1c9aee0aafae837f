/*
 * labels: prints the nanoseconds that a label takes, and a pause.
 * labels work [COUNT]: works under labels for 3 s, or for a millisecond under each of so many.
 */
#include <sprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CALLS 20000000

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    sprof_label("tenant", "example");
    const double began = seconds();
    for (int i = 0; i < CALLS && argc == 1; i++)
        sprof_label("endpoint", i % 2 ? "/cart" : "/checkout");
    const double labelled = seconds();
    for (int i = 0; i < CALLS && argc == 1; i++)
        (i % 2 ? sprof_resume : sprof_pause)();
    printf("%f %f\n", (labelled - began) * 1e9 / CALLS, (seconds() - labelled) * 1e9 / CALLS);
    for (int left = argc > 2 ? atoi(argv[2]) : 0; left > 0; left--) {
        char order[16];
        snprintf(order, sizeof order, "%d", left);
        sprof_label("order", order);
        for (const double end = seconds() + 1e-3; seconds() < end;)
            continue;
    }
    while (argc == 2 && seconds() < 3)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
    return 0;
}

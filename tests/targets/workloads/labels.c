/* Prints the nanoseconds that a label takes and a pause, or with an argument works under labels. */
#include <sprof.h>
#include <stdio.h>
#include <time.h>

#define CALLS 20000000

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv __attribute__((unused)))
{
    sprof_label("tenant", "example");
    const double began = seconds();
    for (int i = 0; i < CALLS && argc == 1; i++)
        sprof_label("endpoint", i % 2 ? "/cart" : "/checkout");
    const double labelled = seconds();
    for (int i = 0; i < CALLS && argc == 1; i++)
        (i % 2 ? sprof_resume : sprof_pause)();
    printf("%f %f\n", (labelled - began) * 1e9 / CALLS, (seconds() - labelled) * 1e9 / CALLS);
    while (argc > 1 && seconds() < 3)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
    return 0;
}

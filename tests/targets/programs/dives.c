/* Works near the top of its stack, then far down it, then in threads that come at odd intervals. */
#include <pthread.h>

#include "burn.h"
#include "stopwatch.h"

static KEEP void deep(void)
{
    char pad[200000];
    TOUCH(pad);
    MEASURE(__func__, BURN(600));
}

static KEEP void shallow(void)
{
    MEASURE(__func__, BURN(300));
}

static KEEP void *newborn(void *milliseconds)
{
    MEASURE(__func__, BURN((long)milliseconds));
    return NULL;
}

int main(void)
{
    shallow();
    for (long milliseconds = 55; milliseconds <= 145; milliseconds += 10) {
        pthread_t thread;
        pthread_create(&thread, NULL, newborn, (void *)milliseconds);
        pthread_join(thread, NULL);
    }
    deep();
    return 0;
}

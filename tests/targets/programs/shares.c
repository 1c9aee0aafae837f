/* Far more busy threads than cores: four use 150 ms of CPU time each in heavy, and twelve 25 ms in
 * light. */
#include <pthread.h>

#include "burn.h"
#include "stopwatch.h"

static KEEP void *heavy(void *unused)
{
    MEASURE(__func__, BURN(150));
    return unused;
}

static KEEP void *light(void *unused)
{
    MEASURE(__func__, BURN(25));
    return unused;
}

int main(void)
{
    pthread_t threads[16];
    for (int i = 0; i < 16; i++)
        pthread_create(&threads[i], NULL, i % 4 ? light : heavy, NULL);
    for (int i = 0; i < 16; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

/* The main thread waits on a condition for each of a maker's results, the last of them for over a
 * second. A bystander works meanwhile. */
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "burn.h"

#define RESULTS 8

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t result_ready = PTHREAD_COND_INITIALIZER;
static int made;

static KEEP void make_result(void)
{
    BURN(40);
}

static KEEP void fetch_result(void)
{
    usleep(1200000);
}

static KEEP void *make(void *nothing)
{
    prctl(PR_SET_NAME, "maker");
    for (int i = 1; i <= RESULTS; i++) {
        (i < RESULTS ? make_result : fetch_result)();
        pthread_mutex_lock(&lock);
        made++;
        pthread_mutex_unlock(&lock);
        pthread_cond_signal(&result_ready);
    }
    return nothing;
}

static KEEP void *stand_by(void *nothing)
{
    BURN(50);
    return nothing;
}

static KEEP void await_results(void)
{
    pthread_mutex_lock(&lock);
    while (made < RESULTS)
        pthread_cond_wait(&result_ready, &lock);
    pthread_mutex_unlock(&lock);
}

int main(void)
{
    pthread_t maker, bystander;
    pthread_create(&maker, NULL, make, NULL);
    pthread_create(&bystander, NULL, stand_by, NULL);
    await_results();
    return pthread_join(maker, NULL) || pthread_join(bystander, NULL);
}

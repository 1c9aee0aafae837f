#include "burn.h"
#include <pthread.h>

static KEEP void leaf(void)
{
    BURN(300);
}

/* Never writes its buffer, so the pages in the middle are not resident. */
static KEEP void sparse_frame(void)
{
    char buffer[24 * 1024];
    TOUCH(buffer);
    leaf();
}

static KEEP void *thread_main(void *arg)
{
    sparse_frame();
    return arg;
}

int main(void)
{
    pthread_t thread;
    if (pthread_create(&thread, 0, thread_main, 0))
        return 1;
    return pthread_join(thread, 0);
}

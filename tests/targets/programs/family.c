/*
 * Says "ready" and its second thread's ID, and waits for a line. Then the main thread, that thread,
 * a new thread and a child process each use 150 ms of CPU time.
 */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "stopwatch.h"

static pthread_barrier_t go;

static KEEP void *in_old_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "old-worker");
    printf("ready\n%d\n", gettid());
    fflush(stdout);
    pthread_barrier_wait(&go);
    MEASURE(__func__, BURN(150));
    return unused;
}

static KEEP void *in_new_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "new-worker");
    MEASURE(__func__, BURN(150));
    return unused;
}

static KEEP void in_child(void)
{
    MEASURE(__func__, BURN(150));
}

static KEEP void in_main(void)
{
    MEASURE(__func__, BURN(150));
}

int main(void)
{
    pthread_t old, new;
    pthread_barrier_init(&go, NULL, 2);
    pthread_create(&old, NULL, in_old_thread, NULL);
    getchar();
    pthread_barrier_wait(&go);
    const pid_t child = fork();
    if (child == 0) {
        in_child();
        _exit(0);
    }
    pthread_create(&new, NULL, in_new_thread, NULL);
    in_main();
    pthread_join(old, NULL);
    pthread_join(new, NULL);
    return waitpid(child, NULL, 0) != child;
}

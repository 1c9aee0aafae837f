/*
 * Says "ready", then keeps starting threads and processes and counting queued signals, until its
 * input ends with the number that were sent. Prints what it counted, and its faults.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static atomic_long signals, faults;

static void count_signal(int number)
{
    (void)number;
    signals++;
}

static void *brief(void *unused)
{
    BURN(1);
    return unused;
}

static void *breed(void *unused)
{
    for (;;) {
        pthread_t thread;
        faults += pthread_create(&thread, NULL, brief, NULL) || pthread_join(thread, NULL);
        const pid_t child = fork();
        if (child == 0) {
            BURN(1);
            _exit(7);
        }
        int status = 0;
        faults += waitpid(child, &status, 0) != child || status != 7 << 8;
    }
    return unused;
}

/* The one thread that takes the signals is always running, so it is often held when they come. */
static void *receive(void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    for (;;)
        BURN(1);
    return unused;
}

int main(void)
{
    sigset_t queued;
    sigemptyset(&queued);
    sigaddset(&queued, SIGRTMIN);
    pthread_sigmask(SIG_BLOCK, &queued, NULL);
    signal(SIGRTMIN, count_signal);
    pthread_t thread;
    pthread_create(&thread, NULL, breed, NULL);
    pthread_create(&thread, NULL, receive, NULL);
    puts("ready");
    fflush(stdout);
    long sent = 0;
    if (scanf("%ld", &sent) != 1)
        return 2;
    for (int tries = 0; signals < sent && tries < 3000; tries++)
        usleep(10000);
    printf("%ld %ld\n", (long)signals, (long)faults);
    fflush(stdout);
    _exit(0);
}

/* No signal is ever sent or handled here, so EINTR can only come from outside. */
#include "burn.h"
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

static int poller;
static _Atomic int interruptions;

static KEEP void work(void)
{
    BURN(5);
}
static KEEP void saw_eintr(void)
{
    BURN(100);
}

static KEEP void wait_for_event(int timeout_ms)
{
    struct epoll_event event;
    while (epoll_wait(poller, &event, 1, timeout_ms) < 0 && errno == EINTR) {
        interruptions++;
        if (timeout_ms >= 0)
            return;
    }
}

static KEEP void *sleeper(void *arg)
{
    wait_for_event(-1);
    return arg;
}

int main(void)
{
    pthread_t thread;
    struct epoll_event readable = {.events = EPOLLIN};
    int wake = eventfd(0, 0);
    poller = epoll_create1(0);
    if (epoll_ctl(poller, EPOLL_CTL_ADD, wake, &readable) || pthread_create(&thread, 0, sleeper, 0))
        return 2;
    for (int i = 0; i < 120; i++) {
        work();
        wait_for_event(2);
    }
    eventfd_write(wake, 1);
    pthread_join(thread, 0);
    if (interruptions == 0)
        return 0;
    saw_eintr();
    fprintf(stderr, "epoll_wait failed with EINTR %d times\n", interruptions);
    return 1;
}

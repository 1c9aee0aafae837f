/*
 * Alternates work with the calls that ptrace can disturb, and then waits out one timeout while
 * ignored signals rain on it. Prints the EINTRs, and how many signals came during that wait.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "burn.h"

enum {
    RAIN = 1000,
};

static atomic_int drops;

static void *rain(void *main_thread)
{
    for (; drops < RAIN; drops++) {
        pthread_kill(*(pthread_t *)main_thread, drops % 2 ? SIGCHLD : SIGWINCH);
        usleep(10000);
    }
    return NULL;
}

static void work_briefly(void)
{
    for (volatile int i = 0; i < 30000; i++)
        continue;
}

int main(void)
{
    int ends[2], interruptions = 0;
    const int poller = epoll_create1(0);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 100},
               sizeof(struct timeval));
    sigset_t unsent;
    sigemptyset(&unsent);
    sigaddset(&unsent, SIGUSR1);
    struct epoll_event event;
    for (int i = 0; i < 3000; i++) {
        work_briefly();
        const long result = i % 30 == 0 ? recv(ends[0], &event, 1, 0)
                            : i % 10 == 0
                                ? epoll_wait(poller, &event, 1, 1)
                                : sigtimedwait(&unsent, NULL, &(struct timespec){.tv_nsec = 20000});
        interruptions += result < 0 && errno == EINTR;
    }
    pthread_t self = pthread_self(), thread;
    pthread_create(&thread, NULL, rain, &self);
    interruptions += epoll_wait(poller, &event, 1, 300) < 0;
    printf("%d %d\n", interruptions, drops);
    return 0;
}

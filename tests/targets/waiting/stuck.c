/* Each thread is stuck on a thing of its own, and has its name. A child process holds the other
 * ends. Two more threads are in a deadlock. It prints its TCP port when all have been started. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t left_fork = PTHREAD_MUTEX_INITIALIZER,
                       right_fork = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t seated;
static sem_t tickets;
static pthread_t sleeper;
static int in[2], out[2], listener, tcp, local;
static pid_t child;
static char bytes[1 << 20];

#define WAITER(name, ...)                                                                          \
    static KEEP void *name(void *nothing)                                                          \
    {                                                                                              \
        prctl(PR_SET_NAME, #name);                                                                 \
        return (__VA_ARGS__) ? NULL : nothing;                                                     \
    }

static int await_news(void)
{
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    return pthread_mutex_lock(&own) || pthread_cond_wait(&news, &own);
}

static int await_events(int fd)
{
    const int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    return epoll_ctl(set, EPOLL_CTL_ADD, fd, &event) || epoll_wait(set, &event, 1, -1);
}

static int dine(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&seated);
    return pthread_mutex_lock(second);
}

WAITER(on_mutex, pthread_mutex_lock(&table_lock))
WAITER(on_rwlock, pthread_rwlock_rdlock(&index_lock))
WAITER(on_condition, await_news())
WAITER(on_semaphore, sem_wait(&tickets))
WAITER(on_sleep, sleep(1000))
WAITER(on_thread, pthread_join(sleeper, NULL))
WAITER(on_child, waitpid(child, NULL, 0))
WAITER(on_empty_pipe, read(in[0], bytes, 1))
WAITER(on_full_pipe, write(out[1], bytes, sizeof bytes))
WAITER(on_accept, accept(listener, NULL, NULL))
WAITER(on_tcp, poll(&(struct pollfd){tcp, POLLIN, 0}, 1, -1))
WAITER(on_local, await_events(local))
WAITER(on_flock, flock(open("ledger", O_RDONLY), LOCK_EX))
WAITER(on_lockf, lockf(open("journal", O_RDWR), F_LOCK, 0))
WAITER(left_diner, dine(&left_fork, &right_fork))
WAITER(right_diner, dine(&right_fork, &left_fork))

static KEEP void hold_ends(int local_listener)
{
    prctl(PR_SET_NAME, "peer");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (flock(open("ledger", O_CREAT, 0644), LOCK_EX) ||
        lockf(open("journal", O_CREAT | O_RDWR, 0644), F_LOCK, 0) ||
        accept(listener, NULL, NULL) < 0 || accept(local_listener, NULL, NULL) < 0 ||
        close(in[0]) || close(out[1]) || write(in[1], "", 1) != 1)
        _exit(1);
    pause();
}

static int serve(struct sockaddr *address, socklen_t size)
{
    const int fd = socket(address->sa_family, SOCK_STREAM, 0);
    return bind(fd, address, size) || listen(fd, 1) || getsockname(fd, address, &size) ? -1 : fd;
}

static int call(const struct sockaddr *address, socklen_t size)
{
    const int fd = socket(address->sa_family, SOCK_STREAM, 0);
    return connect(fd, address, size) ? -1 : fd;
}

static KEEP void hold_locks(void)
{
    pause();
}

int main(void)
{
    struct sockaddr_in port = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr_un path = {AF_UNIX, "desk"};
    listener = serve((struct sockaddr *)&port, sizeof port);
    const int local_listener = serve((struct sockaddr *)&path, sizeof path);
    if (pipe(in) || pipe(out))
        return 1;
    if ((child = fork()) == 0)
        hold_ends(local_listener);
    tcp = call((struct sockaddr *)&port, sizeof port);
    local = call((struct sockaddr *)&path, sizeof path);
    if (close(in[1]) || close(out[0]) || read(in[0], bytes, 1) != 1)
        return 1;
    pthread_mutex_lock(&table_lock);
    pthread_rwlock_wrlock(&index_lock);
    pthread_barrier_init(&seated, NULL, 2);
    sem_init(&tickets, 0, 0);
    pthread_create(&sleeper, NULL, on_sleep, NULL);
    void *(*const waiters[])(void *) = {on_mutex,  on_rwlock,  on_condition,  on_semaphore,
                                        on_thread, on_child,   on_empty_pipe, on_full_pipe,
                                        on_accept, on_tcp,     on_local,      on_flock,
                                        on_lockf,  left_diner, right_diner};
    for (size_t i = 0; i < sizeof waiters / sizeof *waiters; i++)
        pthread_create(&(pthread_t){0}, NULL, waiters[i], NULL);
    printf("%d\n", ntohs(port.sin_port));
    fflush(stdout);
    hold_locks();
    return 0;
}

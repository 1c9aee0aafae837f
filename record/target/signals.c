#include "record/target/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "record/proc/procfs.h"
#include "record/target/signal_witness.h"

/* A signal to a group reaches all of its members within this time. */
#define DELIVERY_TIME (20 * MILLISECOND)

struct arrival {
    int number;
    pid_t sender;
    uint64_t time;
};

/* A signalfd would wake its reader for each SIGCHLD too, which under ptrace is for each sample. */
static int arrivals[2] = {-1, -1};
static _Atomic bool was_continued;

/* These are taken even if they were ignored, as a script's background job has the first two. */
static bool is_always_handled(int number)
{
    return number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGUSR1 ||
           number == SIGUSR2 || number == SIGCONT;
}

/* The others are all that a program may use for itself, and that would end or stop sprof. */
static bool is_handled(int number)
{
    return is_always_handled(number) || number == SIGHUP || number == SIGTSTP ||
           number == SIGALRM || number == SIGVTALRM || number == SIGPROF || number == SIGIO ||
           number == SIGPWR || (number >= SIGRTMIN && number <= SIGRTMAX);
}

static void note_arrival(int number, siginfo_t *info, void *context __attribute__((unused)))
{
    const int saved = errno;
    const struct arrival arrival = {number, info->si_pid, clock_now()};
    if (number == SIGCONT)
        was_continued = true;
    const ssize_t written __attribute__((unused)) = write(arrivals[1], &arrival, sizeof arrival);
    errno = saved;
}

static void handle(int number)
{
    sigaction(
        number,
        &(struct sigaction){.sa_sigaction = note_arrival, .sa_flags = SA_SIGINFO | SA_RESTART},
        NULL);
}

struct error *signals_open(int *fd)
{
    if (arrivals[0] < 0 && pipe2(arrivals, O_CLOEXEC | O_NONBLOCK))
        return error_os(errno, "cannot receive signals");
    *fd = arrivals[0];
    /* Failed writes are errors to report, and an ignored SIGCHLD would discard the exit status. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGTTOU, SIG_IGN);

    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (is_handled(number) && sigaction(number, NULL, &action) == 0 &&
            (is_always_handled(number) || action.sa_handler != SIG_IGN)) /* as by nohup */
            handle(number);
    }
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    return NULL;
}

void signals_pretend(int number)
{
    note_arrival(number, &(siginfo_t){0}, NULL);
}

void signals_close(void)
{
    for (int number = 1; number < NSIG; number++)
        if (is_handled(number) && signal(number, SIG_DFL) == SIG_IGN)
            signal(number, SIG_IGN);
}

/* Several that wait at the witness become one, so its word holds for all that came before it. */
static bool was_sent_to_group(const struct arrival *arrival, int witness_fd)
{
    static struct arrival witnessed[NSIG];
    struct arrival *last = &witnessed[arrival->number];
    if (signal_witness_saw(witness_fd, arrival->number))
        *last = (struct arrival){.sender = arrival->sender, .time = clock_now() + DELIVERY_TIME};
    return arrival->sender == last->sender && arrival->time <= last->time;
}

static bool is_from_target(const struct arrival *arrival)
{
    struct thread_status status;
    if (arrival->sender <= 0)
        return false;
    /* Of a sender that has ended nothing is known. A request to end must not be missed. */
    if (!procfs_status((uint32_t)arrival->sender, &status))
        return arrival->number != SIGINT && arrival->number != SIGTERM && arrival->number != SIGHUP;
    return procfs_descends_from(status.parent_pid, (uint32_t)getpid());
}

/* A stopped process would hold the signal back, and sprof would wait for it for ever. */
static void wake_if_stopped(pid_t command)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)command, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
        info.si_code == CLD_STOPPED)
        kill(command, SIGCONT);
}

static void take(const struct arrival *arrival, pid_t command, int witness_fd,
                 struct signal_news *news)
{
    const int number = arrival->number;
    if (number == SIGCONT) {
        news->suspend = false;
        return;
    }
    const bool to_group = was_sent_to_group(arrival, witness_fd);
    const bool command_has_it = command && to_group && getpgid(command) == getpgrp();
    if (number == SIGTSTP) {
        news->suspend = true;
        news->suspends_command = command_has_it;
    } else if (to_group && is_from_target(arrival)) {
        return;
    } else if (number == SIGUSR2) {
        news->toggle = !news->toggle;
    } else {
        const bool stops = number != SIGUSR1 && (number != SIGQUIT || !command);
        news->stop |= stops;
        if (command && !command_has_it && arrival->sender != command)
            kill(command, number);
        if (command && stops)
            wake_if_stopped(command);
    }
}

struct signal_news signals_read(int fd, pid_t command, int witness_fd)
{
    struct signal_news news = {0};
    struct arrival arrival;
    while (read(fd, &arrival, sizeof arrival) == sizeof arrival)
        take(&arrival, command, witness_fd, &news);
    return news;
}

bool signals_suspend(int number)
{
    struct sigaction action;
    const bool is_changed =
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &action) == 0;
    sigset_t stop, before;
    sigemptyset(&stop);
    sigaddset(&stop, number);
    pthread_sigmask(SIG_UNBLOCK, &stop, &before);
    was_continued = false;
    raise(number);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (is_changed)
        sigaction(number, &action, NULL);
    return was_continued;
}

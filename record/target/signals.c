#include "record/target/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "record/target/signal_witness.h"

struct arrival {
    int number;
    pid_t sender;
};

/* A signalfd would wake its reader for each SIGCHLD too, which under ptrace is for each sample. */
static int arrivals[2] = {-1, -1};

static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};

static void note_arrival(int number, siginfo_t *info, void *context __attribute__((unused)))
{
    const int saved = errno;
    const struct arrival arrival = {number, info->si_pid};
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

    for (size_t i = 0; i < ARRAY_SIZE(handled); i++) {
        struct sigaction action;
        sigaction(handled[i], NULL, &action);
        const bool shielded = handled[i] == SIGHUP || handled[i] == SIGTSTP; /* as by nohup */
        if (!shielded || action.sa_handler != SIG_IGN)
            handle(handled[i]);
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
    for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
        if (signal(handled[i], SIG_DFL) == SIG_IGN)
            signal(handled[i], SIG_IGN);
}

static void pass_on(const struct arrival *arrival, pid_t command, int witness_fd)
{
    if (!command)
        return;
    const bool to_group = signal_witness_saw(witness_fd, arrival->number);
    const bool it_knows = arrival->sender == command || (to_group && getpgid(command) == getpgrp());
    if (!it_knows)
        kill(command, arrival->number);
}

struct signal_news signals_read(int fd, pid_t command, int witness_fd)
{
    struct signal_news news = {0};
    struct arrival arrival;
    while (read(fd, &arrival, sizeof arrival) == sizeof arrival) {
        if (arrival.number == SIGUSR2) {
            news.toggle = !news.toggle;
        } else if (arrival.number == SIGTSTP || arrival.number == SIGCONT) {
            news.suspend = arrival.number == SIGTSTP;
        } else {
            news.stop |= arrival.number != SIGUSR1 && (arrival.number != SIGQUIT || !command);
            pass_on(&arrival, command, witness_fd);
        }
    }
    return news;
}

void signals_suspend(void)
{
    signal(SIGTSTP, SIG_DFL);
    sigset_t stop, before;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, &before);
    raise(SIGTSTP);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    handle(SIGTSTP);
}

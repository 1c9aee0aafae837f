#include "record/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

struct error *signals_open(int *fd)
{
    /* Failed writes are errors to report, and an ignored SIGCHLD would discard the exit status. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);

    static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGCHLD};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_SIZE(handled); i++) {
        struct sigaction action;
        sigaction(handled[i], NULL, &action);
        if (handled[i] != SIGHUP || action.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&set, handled[i]);
    }
    sigprocmask(SIG_BLOCK, &set, NULL);
    *fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    return *fd < 0 ? error_os(errno, "cannot receive signals") : NULL;
}

struct signal_news signals_read(int fd, pid_t command)
{
    struct signal_news news = {0};
    struct signalfd_siginfo info;
    while (read(fd, &info, sizeof info) == sizeof info) {
        const int number = (int)info.ssi_signo;
        if (number == SIGCHLD)
            continue;
        news.stop |= number != SIGUSR1 && (number != SIGQUIT || !command);
        /* A hang-up goes to the session's leader alone; what the command sends, it knows of. */
        const bool it_knows = info.ssi_code == SI_KERNEL ? number != SIGHUP || getsid(0) != getpid()
                                                         : (pid_t)info.ssi_pid == command;
        if (command && !it_knows)
            kill(command, number);
    }
    return news;
}

#include "record/target/signal_witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/file.h"

/* It does not answer while it is stopped. */
#define PATIENCE_MS 1000

static _Noreturn void bear_witness(int fd)
{
    enum {
        LIKELY_DESCRIPTORS = 1024
    };
    prctl(PR_SET_NAME, "signal-witness");
    dup2(fd, STDIN_FILENO);
    if (syscall(SYS_close_range, 1, ~0U, 0))
        for (int other = 1; other < LIKELY_DESCRIPTORS; other++)
            close(other);
    for (uint8_t number; read(STDIN_FILENO, &number, 1) == 1;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        const uint8_t saw = sigtimedwait(&asked, NULL, &(struct timespec){0}) == number;
        send(STDIN_FILENO, &saw, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

int signal_witness_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return -1;
    /* A grandchild, so that the command stays sprof's only child. */
    const pid_t child = fork();
    if (child == 0) {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        if (fork() == 0)
            bear_witness(ends[1]);
        _exit(0);
    }
    fd_close(&ends[1]);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return ends[0];
}

bool signal_witness_saw(int fd, int number)
{
    uint8_t saw = 0;
    return send(fd, &(uint8_t){(uint8_t)number}, 1, MSG_NOSIGNAL) == 1 &&
           TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PATIENCE_MS)) ==
               1 &&
           read(fd, &saw, 1) == 1 && saw;
}

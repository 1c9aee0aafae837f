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
#include "record/proc/procfs.h"

/* It does not answer while it is stopped. */
#define PATIENCE_MS 1000
#define WATCH_INTERVAL_MS 20

/* Any other request is the number of a signal. */
enum request {
    REQUEST_WATCH = UINT8_MAX - 1,
    REQUEST_REST,
};

/* Otherwise 'pkill -f sprof' would signal it too, as if the whole group were meant. */
static void take_own_name(void)
{
    static const char name[] = "signal-witness";
    prctl(PR_SET_NAME, name);
    AUTO_BUF struct buf line = {0};
    if (file_read_all("/proc/self/cmdline", 16 * MIB, &line) || !line.size ||
        strcmp(buf_text(&line), program_invocation_name) != 0)
        return;
    memset(program_invocation_name, 0, line.size);
    memcpy(program_invocation_name, name, MIN(sizeof name, line.size) - 1);
}

/* A process's leader may have exited. */
static bool is_stopped(pid_t pid)
{
    AUTO_VEC u32_vec tids = {0};
    procfs_threads((uint32_t)pid, &tids);
    VEC_FOR (tid, &tids) {
        struct thread_status status;
        if (procfs_status(*tid, &status) && status.state != 'Z')
            return status.state == 'T' || status.state == 't';
    }
    return false;
}

/* Until the next request. It may signal again, since sprof may not have stopped yet. */
static void watch(pid_t recorder, pid_t command)
{
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, WATCH_INTERVAL_MS) == 0)
        if (!is_stopped(command))
            kill(recorder, SIGCONT);
}

static void answer(int number)
{
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, number);
    const uint8_t saw = sigtimedwait(&asked, NULL, &(struct timespec){0}) == number;
    send(STDIN_FILENO, &saw, 1, MSG_NOSIGNAL);
}

static _Noreturn void bear_witness(int fd, pid_t recorder, pid_t command)
{
    enum {
        LIKELY_DESCRIPTORS = 1024
    };
    dup2(fd, STDIN_FILENO);
    if (syscall(SYS_close_range, 1, ~0U, 0))
        for (int other = 1; other < LIKELY_DESCRIPTORS; other++)
            close(other);
    take_own_name();
    for (uint8_t request; read(STDIN_FILENO, &request, 1) == 1;) {
        if (request == REQUEST_WATCH)
            watch(recorder, command);
        else if (request != REQUEST_REST)
            answer(request);
    }
    _exit(0);
}

int signal_witness_start(pid_t command)
{
    const pid_t recorder = getpid();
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
            bear_witness(ends[1], recorder, command);
        _exit(0);
    }
    fd_close(&ends[1]);
    if (child > 0)
        RETRY_INTERRUPTED(waitpid(child, NULL, 0));
    return ends[0];
}

bool signal_witness_saw(int fd, int number)
{
    uint8_t saw = 0;
    return send(fd, &(uint8_t){(uint8_t)number}, 1, MSG_NOSIGNAL) == 1 &&
           RETRY_INTERRUPTED(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, PATIENCE_MS)) ==
               1 &&
           read(fd, &saw, 1) == 1 && saw;
}

void signal_witness_keep_watch(int fd, bool keeps_watch)
{
    send(fd, &(uint8_t){keeps_watch ? REQUEST_WATCH : REQUEST_REST}, 1, MSG_NOSIGNAL);
}

#include "record/target/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/file.h"
#include "record/target/run_as.h"

enum {
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNALLED = 128,
};

static _Noreturn void wait_then_exec(int channel, char *const *arguments,
                                     enum command_streams streams, const struct run_as *run_as)
{
    char go;
    if (RETRY_INTERRUPTED(read(channel, &go, 1)) == 1) {
        if (streams == STREAMS_OUTPUT_TO_STDERR)
            dup2(STDERR_FILENO, STDOUT_FILENO);
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && streams == STREAMS_OFF_TERMINAL; fd++)
            if (isatty(fd))
                dup2(open("/dev/null", O_RDWR | O_CLOEXEC), fd);
        int code = run_as ? -run_as_become(run_as) : 0; /* negative, to tell it from exec's */
        if (!code) {
            execvp(arguments[0], arguments);
            code = errno;
        }
        send(channel, &code, sizeof code, MSG_NOSIGNAL);
    }
    _exit(STATUS_NOT_FOUND);
}

struct error *command_prepare(struct command *command, char *const *arguments,
                              char *const *environment, enum command_streams streams,
                              const char *user)
{
    CLEANUP(run_as_deinit) struct run_as run_as = {0};
    if (user)
        TRY(run_as_find(user, &run_as));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return error_os(errno, "cannot start %s", arguments[0]);
    const pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        for (; *environment; environment++)
            putenv(*environment);
        wait_then_exec(ends[1], arguments, streams, user ? &run_as : NULL);
    }
    fd_close(&ends[1]);
    if (pid < 0) {
        fd_close(&ends[0]);
        return error_os(errno, "cannot start %s", arguments[0]);
    }
    *command = (struct command){.name = arguments[0],
                                .pid = pid,
                                .channel = ends[0],
                                .exit_fd = (int)syscall(SYS_pidfd_open, pid, 0)};
    return NULL;
}

static void reap(struct command *command, int options)
{
    siginfo_t info = {0};
    /* Look before taking: a stop under ptrace shows up here too, and belongs to the sampler. */
    if (RETRY_INTERRUPTED(waitid(P_PID, (id_t)command->pid, &info, WEXITED | WNOWAIT | options)))
        command->ended = errno == ECHILD;
    if (!info.si_pid || info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED)
        return;
    waitpid(command->pid, NULL, 0);
    command->ended = true;
    command->status = info.si_status + (info.si_code == CLD_EXITED ? 0 : STATUS_SIGNALLED);
}

struct error *command_release(struct command *command)
{
    int code = 0;
    send(command->channel, "", 1, MSG_NOSIGNAL);
    const bool failed =
        RETRY_INTERRUPTED(read(command->channel, &code, sizeof code)) == sizeof code;
    fd_close(&command->channel);
    if (!failed)
        return NULL;
    reap(command, 0);
    if (code < 0) {
        command->status = 0;
        return error_os(-code, "cannot change to the user for %s", command->name);
    }
    const bool missing = code == ENOENT || code == ENOTDIR;
    command->status = missing ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
    if (missing && !strchr(command->name, '/'))
        return error_new("%s: command not found", command->name);
    if (missing && access(command->name, F_OK) == 0)
        return error_new("cannot run %s: its interpreter or loader does not exist", command->name);
    return error_os(code, "cannot run %s", command->name);
}

bool command_is_running(struct command *command)
{
    if (!command->pid || command->channel >= 0)
        return false;
    if (!command->ended)
        reap(command, WNOHANG);
    return !command->ended;
}

void command_deinit(struct command *command)
{
    if (command->pid && command->channel >= 0) {
        fd_close(&command->channel);
        reap(command, 0);
    }
    if (command->pid)
        fd_close(&command->exit_fd);
}

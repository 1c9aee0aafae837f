#include "record/target/job_control.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/file.h"
#include "record/target/signal_witness.h"
#include "record/target/signals.h"

static int open_terminal(void)
{
    return open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static bool is_under_job_control(void)
{
    AUTO_CLOSE int terminal = open_terminal();
    const pid_t parent = getppid();
    return tcgetpgrp(terminal) == getpgrp() ||
           (parent && getsid(parent) == getsid(0) && getpgid(parent) != getpgrp());
}

/* Its si_code is 0 if there is none. */
static siginfo_t news_of(const struct command *command, int options)
{
    siginfo_t info = {0};
    waitid(P_PID, (id_t)command->pid, &info, options | WNOHANG);
    return info;
}

int job_stop_to_follow(const struct command *command)
{
    if (!command->pid || command->ended)
        return 0;
    const siginfo_t info = news_of(command, WSTOPPED | WNOWAIT);
    if (info.si_code != CLD_STOPPED)
        return 0;
    /* With no shell to tell, stopping would only lose what the command's children do meanwhile. */
    return info.si_status != SIGSTOP || is_under_job_control() ? info.si_status : 0;
}

void job_follow_stop(const struct command *command, int witness_fd, int number)
{
    /* The command may have a group of its own, as an interactive shell has. */
    const pid_t group = getpgid(command->pid);
    AUTO_CLOSE int terminal = group != getpgrp() ? open_terminal() : -1;
    const bool wants_terminal =
        tcgetpgrp(terminal) == group || number == SIGTTIN || number == SIGTTOU;
    if (news_of(command, WSTOPPED).si_code != CLD_STOPPED)
        return;

    signal_witness_keep_watch(witness_fd, true);
    const bool was_continued = signals_suspend(number);
    signal_witness_keep_watch(witness_fd, false);

    if (wants_terminal && tcgetpgrp(terminal) == getpgrp())
        tcsetpgrp(terminal, group);
    /* That stop has been taken, so any news means that the command has moved on by itself. */
    if (was_continued && !news_of(command, WSTOPPED | WCONTINUED | WEXITED | WNOWAIT).si_code)
        kill(group == command->pid ? -group : command->pid, SIGCONT);
}

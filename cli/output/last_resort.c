#include "cli/output/last_resort.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/output/messages.h"

/* One that nothing else in sprof uses, and that does no harm if it is left pending. */
#define RESTART_SIGNAL SIGURG

static int status_of_failure = EXIT_FAILURE;
static struct session *current_session;
static char pid_text[16], status_text[16];

static _Noreturn void restart(int number __attribute__((unused)))
{
    execl("/proc/self/exe", program_invocation_name, AWAIT_OPTION, pid_text, status_text, NULL);
    _exit(status_of_failure);
}

static void give_up(void)
{
    const pid_t command = current_session ? session_command_pid(current_session) : 0;
    if (!command)
        exit(status_of_failure);
    snprintf(pid_text, sizeof pid_text, "%d", command);
    snprintf(status_text, sizeof status_text, "%d", status_of_failure);
    /* The thread that calls exec lives on, so it must not be the one that traces the target. */
    signal(RESTART_SIGNAL, restart);
    syscall(SYS_tgkill, getpid(), getpid(), RESTART_SIGNAL);
    for (;;)
        pause();
}

void last_resort_set_status(int status)
{
    status_of_failure = status;
    on_out_of_memory(give_up);
}

void last_resort_set_session(struct session *session)
{
    current_session = session;
    on_out_of_memory(give_up);
}

int last_resort_await(const char *command_pid, const char *failure_status)
{
    prctl(PR_SET_NAME, program_invocation_short_name);
    say("sampling has stopped, and what was written can be reported; waiting for the command");
    const int failure = (int)strtol(failure_status, NULL, 10);
    last_resort_set_status(failure);
    const int status = session_await_command((pid_t)strtol(command_pid, NULL, 10));
    /* The live commands prefer the status of a command that has failed. */
    return status && failure != EXIT_RECORD_FAILED ? status : failure;
}

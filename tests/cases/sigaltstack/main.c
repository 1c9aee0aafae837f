#include "burn.h"
#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t handled;
static char other_stack[256 * 1024];

static KEEP void handler_work(void)
{
    BURN(400);
}

static KEEP void on_timer(int sig)
{
    handler_work();
    handled = sig;
}

/* Arms the timer with a raw setitimer, so the signal can only land here. */
static KEEP void interrupted(void)
{
    struct itimerval once = {.it_value = {0, 1000}};
    const long failed = RAW_SYSCALL(SYS_setitimer, ITIMER_REAL, &once, 0);
    while (!failed && !handled)
        ;
}

static KEEP void outer(void)
{
    interrupted();
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_timer, .sa_flags = SA_ONSTACK};
    stack_t stack = {.ss_sp = other_stack, .ss_size = sizeof other_stack};
    if (sigaltstack(&stack, 0))
        return 1;
    if (sigaction(SIGALRM, &action, 0))
        return 1;
    outer();
    return !handled;
}

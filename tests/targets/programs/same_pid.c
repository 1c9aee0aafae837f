/* same_pid FIRST SECOND: runs one program and then the other, both as process 500. Needs root. */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const pid_t wanted = 500;
    for (int i = 1; i < argc; i++) {
        struct clone_args request = {
            .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&wanted, .set_tid_size = 1};
        const long pid = syscall(SYS_clone3, &request, sizeof request);
        if (pid == 0)
            execl(argv[i], argv[i], i > 1 ? "0" : "500", i > 1 ? "500" : NULL, NULL);
        if (pid <= 0 || wait(NULL) < 0)
            return 1;
    }
    return 0;
}

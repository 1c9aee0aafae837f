#include "burn.h"
#include <sys/wait.h>
#include <unistd.h>

static KEEP void forked_work(void)
{
    BURN(10);
}
static KEEP void execed_work(void)
{
    BURN(10);
}

static KEEP int run_child(int with_exec)
{
    int status = 1;
    pid_t child = fork();
    if (child == 0) {
        if (with_exec)
            execl("/proc/self/exe", "run", "child", (char *)0);
        else
            forked_work();
        _exit(with_exec);
    }
    return child < 0 || waitpid(child, &status, 0) != child || status != 0;
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        execed_work();
        return 0;
    }
    for (int i = 0; i < 60; i++)
        if (run_child(i % 2))
            return 1;
    return 0;
}

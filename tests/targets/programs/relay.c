/* Works in a vfork's child, and then in programs that a second thread runs while the first
 * is busy. */
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "stopwatch.h"

static char rounds_left[2];

static KEEP void after_vfork(void)
{
    MEASURE(__func__, BURN(100));
}

static KEEP void after_exec(void)
{
    MEASURE(__func__, BURN(100));
}

static void *exec_next(void *unused)
{
    BURN(3);
    execl("/proc/self/exe", "relay", rounds_left, (char *)NULL);
    return unused;
}

static void *keep_busy(void *unused)
{
    for (;;)
        BURN(1);
    return unused;
}

int main(int argc, char **argv)
{
    rounds_left[0] = '9';
    if (argc == 1) {
        pid_t child;
        int status;
        char *const arguments[] = {argv[0], (char[]){"child"}, NULL};
        if (posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ) ||
            waitpid(child, &status, 0) != child || status)
            return 1;
    } else if (strcmp(argv[1], "child") == 0) {
        after_vfork();
        return 0;
    } else {
        after_exec();
        if (argv[1][0] == '0')
            return 5;
        rounds_left[0] = (char)(argv[1][0] - 1);
    }
    pthread_t thread;
    pthread_create(&thread, NULL, keep_busy, NULL);
    pthread_create(&thread, NULL, exec_next, NULL);
    keep_busy(NULL);
}

/*
 * retitle PADDING: forks a child that spins, and writes each line of its input over its arguments,
 * as setproctitle does. The parent says "ready", and waits. Both end with the input.
 */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const size_t room = (size_t)(strchr(argv[argc - 1], '\0') - argv[0]);
    if (fork()) {
        puts("ready");
        fflush(stdout);
        return wait(NULL) < 0;
    }
    for (char line[256];;) {
        while (!poll(&(struct pollfd){.events = POLLIN}, 1, 0))
            for (volatile int i = 0; i < 1000000; i++)
                continue;
        if (!fgets(line, sizeof line, stdin))
            return 0;
        line[strcspn(line, "\n")] = '\0';
        strncpy(argv[0], line, room);
    }
}

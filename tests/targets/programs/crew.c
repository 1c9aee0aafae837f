/* crew MS: a master, two children and a grandchild say "ready", and wait for a line of input. Then
 * the three use 3, 2 and 1 times MS of CPU time, and the master ends when they have. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "stopwatch.h"

static int gate[2], born[2];

static KEEP void first(long ms)
{
    BURN(3 * ms);
}

static KEEP void second(long ms)
{
    BURN(2 * ms);
}

static KEEP void third(long ms)
{
    BURN(ms);
}

static KEEP int work(void (*job)(long), const char *name, long ms)
{
    char nothing;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    close(born[1]);
    close(gate[1]);
    if (read(gate[0], &nothing, 1) != 0)
        return 1;
    const struct stopwatch began = stopwatch_start();
    job(ms);
    stopwatch_stop(began, name);
    wait(NULL);
    return 0;
}

int main(int argc, char **argv)
{
    char line[16];
    if (argc != 2 || pipe(gate) || pipe(born))
        return 2;
    const long ms = atol(argv[1]);
    if (fork() == 0)
        return work(first, "first", ms);
    if (fork() == 0)
        return fork() ? work(second, "second", ms) : work(third, "third", ms);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    close(born[1]);
    if (read(born[0], line, 1) != 0 || write(STDOUT_FILENO, "ready\n", 6) != 6 ||
        !fgets(line, sizeof line, stdin))
        return 1;
    close(gate[1]);
    while (wait(NULL) > 0)
        continue;
    return 0;
}

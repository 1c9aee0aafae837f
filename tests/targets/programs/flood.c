/*
 * flood LIBRARY: stops its parent, the recorder, until the sample rings have overflowed and the
 * library has been loaded. Then it works in the library.
 */
#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "burn.h"
#include "stopwatch.h"

int main(int argc, char **argv)
{
    const struct stopwatch began = stopwatch_start();
    BURN(20);
    /* Each CPU has a ring, so one that moved about would need longer to fill any. */
    cpu_set_t allowed, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_getaffinity(0, sizeof allowed, &allowed);
    sched_setaffinity(0, sizeof one, &one);
    kill(getppid(), SIGSTOP);
    MEASURE("unread", BURN(500));
    sched_setaffinity(0, sizeof allowed, &allowed);
    void *library = dlopen(argv[argc - 1], RTLD_NOW);
    kill(getppid(), SIGCONT);
    void (*work)(long) = library ? (void (*)(long))dlsym(library, "library_work") : NULL;
    if (work)
        work(400);
    stopwatch_stop(began, "main");
    return !work;
}

/*
 * flood LIBRARY: stops its parent, the recorder, until the sample rings have overflowed and the
 * library has been loaded. Then it works in the library.
 */
#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

#include "burn.h"

int main(int argc, char **argv)
{
    BURN(20);
    kill(getppid(), SIGSTOP);
    BURN(500);
    void *library = dlopen(argv[argc - 1], RTLD_NOW);
    kill(getppid(), SIGCONT);
    void (*work)(long) = library ? (void (*)(long))dlsym(library, "library_work") : NULL;
    if (work)
        work(400);
    return !work;
}

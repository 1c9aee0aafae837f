/*
 * plugins own|callback|wait|blink apart|rewritten: loads libapple.so and libberry.so in turn, at
 * one address. Each spends its time in its own code, in the program's, or blocked in libc's. With
 * "rewritten", both are loaded from one file, whose contents change. Built with -DENTRY=NAME it is
 * such a library.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "burn.h"

typedef void task(void);

#ifdef ENTRY
KEEP void ENTRY(task *work)
{
    if (work)
        work();
    else
        BURN(3);
}
#else
static KEEP void compute(void)
{
    BURN(3);
}

static KEEP void nap(void)
{
    usleep(3000);
}

/* So brief that the library often goes while sprof reads the memory map. */
static KEEP void blink(void)
{
    usleep(100);
}

static const char *rewrite_with(const char *source)
{
    const int from = open(source, O_RDONLY);
    const int to = open("libeither.so", O_WRONLY | O_CREAT | O_TRUNC, 0755);
    if (sendfile(to, from, NULL, 1 << 24) <= 0 || close(from) || close(to))
        exit(1);
    return "./libeither.so";
}

static KEEP void use(const char *path, const char *name, task *work, int rewrites)
{
    void *library = dlopen(rewrites ? rewrite_with(path) : path, RTLD_NOW);
    void (*entry)(task *) = library ? (void (*)(task *))dlsym(library, name) : NULL;
    if (!entry)
        exit(1);
    entry(work);
    dlclose(library);
}

static KEEP void with_apple(task *work, int rewrites)
{
    use("./libapple.so", "apple", work, rewrites);
}

static KEEP void with_berry(task *work, int rewrites)
{
    use("./libberry.so", "berry", work, rewrites);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    task *work = strcmp(argv[1], "own") == 0 ? NULL : strcmp(argv[1], "wait") == 0 ? nap : compute;
    work = strcmp(argv[1], "blink") == 0 ? blink : work;
    for (int round = 0; round < (work == blink ? 2000 : 40); round++) {
        with_apple(work, strcmp(argv[2], "rewritten") == 0);
        with_berry(work, strcmp(argv[2], "rewritten") == 0);
    }
    return 0;
}
#endif

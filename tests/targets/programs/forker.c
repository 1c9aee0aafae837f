/*
 * Spends most of its time inside slow forks, and keeps the latest children. After a line on
 * standard input, each of those uses 15 ms of CPU time.
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

enum {
    CHILDREN = 20,
    SIZE = 1 << 30
};

/* Page tables take long to copy, even if they lead only to the page of zeros. */
static void fill_page_tables(void)
{
    volatile char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    madvise((void *)pages, SIZE, MADV_NOHUGEPAGE);
    for (long at = 0; at < SIZE; at += 4096)
        (void)pages[at];
    pages[0] = 1;
}

static KEEP void work(void)
{
    BURN(15);
}

static void live(const int gate[2])
{
    char nothing;
    close(gate[1]);
    if (read(gate[0], &nothing, 1) == 0)
        work();
    _exit(0);
}

int main(void)
{
    int gate[2];
    pid_t children[CHILDREN] = {0};
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (pipe(gate))
        return 1;
    fill_page_tables();
    for (int born = 0; !poll(&input, 1, 1); born++) {
        pid_t *child = &children[born % CHILDREN];
        if (*child && (kill(*child, SIGKILL) || waitpid(*child, NULL, 0) < 0))
            return 1;
        if ((*child = fork()) < 0)
            return 1;
        if (!*child)
            live(gate);
        if (born == 1 && (puts("ready") < 0 || fflush(stdout)))
            return 1;
    }
    for (int i = 0; i < CHILDREN && children[i]; i++)
        printf("%d\n", children[i]);
    close(gate[1]);
    while (wait(NULL) > 0)
        continue;
    return 0;
}

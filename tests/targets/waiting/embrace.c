/* embrace flock|pipe|vfork: two processes that wait for each other, or one that cannot be
 * interrupted. Prints "ready" just before. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static char bytes[1 << 20];

/* The kernel would refuse a deadlock of lockf's locks. */
static KEEP int take(const char *path)
{
    return flock(open(path, O_CREAT | O_RDWR, 0644), LOCK_EX);
}

static int sleep_uninterruptibly(void)
{
    if (write(STDOUT_FILENO, "ready\n", 6) == 6 &&
        vfork() == 0)   // NOLINT(clang-analyzer-security.insecureAPI.vfork): its wait is the point
        _exit(pause()); // NOLINT(clang-analyzer-unix.Vfork)
    return 1;
}

int main(int argc, char **argv)
{
    int there[2], back[2];
    if (argc != 2 || pipe(there) || pipe(back))
        return 2;
    if (strcmp(argv[1], "vfork") == 0)
        return sleep_uninterruptibly();
    const pid_t child = fork();
    const int in = child ? back[0] : there[0], out = child ? there[1] : back[1];
    const int by_pipe = strcmp(argv[1], "pipe") == 0;
    prctl(PR_SET_NAME, child ? "elder" : "younger");
    close(child ? back[1] : there[1]);
    close(child ? there[0] : back[0]);
    if ((!by_pipe && take(child ? "left" : "right")) || write(out, "", 1) != 1 ||
        read(in, bytes, 1) != 1 || (child && write(STDOUT_FILENO, "ready\n", 6) != 6))
        return 1;
    if (by_pipe)
        return child ? waitpid(child, NULL, 0) : (int)write(out, bytes, sizeof bytes);
    return take(child ? "right" : "left");
}

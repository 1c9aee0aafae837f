#include "cli/output/caller.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "client/protocol.h"
#include "record/proc/procfs.h"

static bool is_there, was_mistaken;

static void drop_inherited_files(void)
{
    AUTO_VEC u32_vec fds = {0};
    procfs_descriptors((uint32_t)getpid(), &fds);
    VEC_FOR (fd, &fds)
        if (*fd > CALLER_FD)
            close((int)*fd);
    const int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(CALLER_FD, STDERR_FILENO);
    close(nothing);
}

bool caller_begin(void)
{
    if (fcntl(CALLER_FD, F_SETFD, FD_CLOEXEC))
        return false;
    const pid_t child = fork();
    if (child)
        _exit(child < 0);
    setsid();
    signal(SIGPIPE, SIG_IGN);
    drop_inherited_files();
    const pid_t own = getpid();
    char go;
    /* The caller reads only while it starts or stops, and messages must not wait for that. */
    is_there = write(CALLER_FD, &own, sizeof own) == sizeof own && read(CALLER_FD, &go, 1) == 1 &&
               fcntl(CALLER_FD, F_SETFL, O_NONBLOCK) == 0;
    return is_there;
}

bool caller_is_there(void)
{
    return is_there;
}

void caller_note_mistake(void)
{
    was_mistaken = true;
}

int caller_finish(int status)
{
    const char verdict = (char)(!status        ? CALLER_SUCCEEDED
                                : was_mistaken ? CALLER_MISTAKEN
                                               : CALLER_FAILED);
    send(CALLER_FD, (char[]){0, verdict}, 2, MSG_NOSIGNAL);
    return status;
}

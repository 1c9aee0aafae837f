/* Runs sprof against the calling process. It is no child of that, so no wait() there meets it. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/protocol.h"
#include "client/regions.h"
#include "client/sprof.h"

#ifndef COMMAND_NAME /* a package may install it under another */
#define COMMAND_NAME "sprof"
#endif

#define OWN_ARGUMENTS 10
#define LOOK_INTERVAL_MS 200

enum state {
    IDLE,
    CHANGING,
    RECORDING,
};

static enum state state; /* atomic; whoever makes it CHANGING has the rest */
static struct {
    int channel;
    ino_t inode; /* of that, in case the program closes it */
    pid_t pid;
} recorder;
static char message[1024];

static bool claim(enum state expected)
{
    return __atomic_compare_exchange_n(&state, &expected, CHANGING, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

static bool has_channel(void)
{
    struct stat status;
    return !fstat(recorder.channel, &status) && S_ISSOCK(status.st_mode) &&
           status.st_ino == recorder.inode;
}

/* False at the end. A child that was forked at the wrong moment may keep the other end open. */
static bool receive(char *byte)
{
    for (bool is_gone = false;;) {
        const ssize_t size = recv(recorder.channel, byte, 1, MSG_DONTWAIT);
        if (size >= 0 || (errno != EAGAIN && errno != EINTR) || is_gone)
            return size > 0;
        is_gone = !poll(&(struct pollfd){.fd = recorder.channel, .events = POLLIN}, 1,
                        LOOK_INTERVAL_MS) &&
                  recorder.pid && kill(recorder.pid, 0) && errno == ESRCH;
    }
}

/* Keeps what is said until the next signal. Returns 0 if that is the one wanted, or -errno. */
static int await(enum caller_signal wanted)
{
    size_t length = 0;
    char byte = 0;
    while (receive(&byte) && byte)
        if (length < sizeof message - 1)
            message[length++] = byte;
    message[length - (length && message[length - 1] == '\n')] = '\0';
    if (byte || !receive(&byte))
        return -EIO;
    return byte == (char)wanted ? 0 : byte == CALLER_MISTAKEN ? -EINVAL : -EIO;
}

/* For the caller to free. NULL without memory. */
static const char **arguments_for(const char *path, const char *const *options, const char *pid)
{
    size_t count = 0;
    while (options && options[count])
        count++;
    const char **all = calloc(count + OWN_ARGUMENTS, sizeof *all), **next = all;
    if (!all)
        return NULL;
    const bool is_agent = count && strcmp(options[0], "agent") == 0;
    const char *const first[] = {COMMAND_NAME, CALLER_OPTION, is_agent ? "agent" : "record",
                                 "-q",         "-p",          pid};
    for (size_t i = 0; i < sizeof first / sizeof *first; i++)
        *next++ = first[i];
    if (path) {
        *next++ = is_agent ? "--dir" : "-o";
        *next++ = path;
    }
    for (size_t i = is_agent; i < count; i++)
        *next++ = options[i];
    return all;
}

/* Returns 0 or an errno value. */
static int spawn(const char **arguments, int channel)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    pid_t child;
    int code = posix_spawn_file_actions_adddup2(&actions, channel, CALLER_FD);
    code = code ? code
                : posix_spawnp(&child, COMMAND_NAME, &actions, &attributes,
                               (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    while (!code && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return code;
}

static int greet(void)
{
    pid_t pid;
    for (size_t i = 0; i < sizeof pid; i++) {
        if (!receive((char *)&pid + i)) {
            snprintf(message, sizeof message, "the sprof on PATH is glibc's, or too old");
            return -ENOEXEC;
        }
    }
    recorder.pid = pid;
    prctl(PR_SET_PTRACER, pid, 0, 0, 0); /* it fails where there is no Yama to ask */
    send(recorder.channel, "", 1, MSG_NOSIGNAL);
    return await(CALLER_SAMPLING);
}

static void let_go(void)
{
    if (has_channel())
        close(recorder.channel);
    if (recorder.pid <= 0)
        return;
    prctl(PR_SET_PTRACER, 0, 0, 0, 0);
    /* It has fallen to this process only if that reaps orphans. */
    while (waitpid(recorder.pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}

static int start(const char *path, const char *const *options)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return -errno;
    struct stat status = {0};
    fstat(ends[0], &status);
    recorder.channel = ends[0];
    recorder.inode = status.st_ino;
    recorder.pid = 0;
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    const char **arguments = arguments_for(path, options, pid);
    const int code = arguments ? spawn(arguments, ends[1]) : ENOMEM;
    free((void *)arguments);
    close(ends[1]);
    if (code == ENOENT)
        snprintf(message, sizeof message, "there is no sprof on PATH");
    const int result = code ? -code : greet();
    if (result)
        let_go();
    return result;
}

static int stop(void)
{
    int result = -EBADF;
    if (has_channel()) {
        send(recorder.channel, "stop\n", strlen("stop\n"), MSG_NOSIGNAL);
        result = await(CALLER_SUCCEEDED);
    } else {
        recorder.pid = 0; /* it goes on until the process ends */
    }
    let_go();
    return result;
}

static int begin_change(void)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    message[0] = '\0';
    return cancel_state;
}

static void end_change(enum state next, int cancel_state)
{
    regions_look_again();
    __atomic_store_n(&state, next, __ATOMIC_RELEASE);
    pthread_setcancelstate(cancel_state, NULL);
}

int sprof_start(const char *path, const char *const *options)
{
    if (!claim(IDLE))
        return -EBUSY;
    const int cancel_state = begin_change(), result = start(path, options);
    end_change(result ? IDLE : RECORDING, cancel_state);
    return result;
}

int sprof_stop(void)
{
    if (!claim(RECORDING))
        return -ESRCH;
    const int cancel_state = begin_change(), result = stop();
    end_change(IDLE, cancel_state);
    return result;
}

const char *sprof_message(void)
{
    return message;
}

/* The recording is the parent's to stop. */
static void in_child(void)
{
    if (state == RECORDING && has_channel())
        close(recorder.channel);
    state = IDLE;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, in_child);
}

#include "cli/live/repetition.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/file.h"
#include "report/load/load.h"
#include "report/query/merge.h"
#include "report/query/runs.h"

void repetition_deinit(struct repetition *repetition)
{
    strtab_deinit(&repetition->texts);
    VEC_FREE(&repetition->options);
}

void repetition_pass_on(struct repetition *repetition, const struct option *option)
{
    OPTIONS_FOR (spec, option->group) {
        if (spec->id != option->id || !spec->name || !spec->argument != !option->value)
            continue;
        AUTO_FREE char *word = xasprintf("--%s%s%s", spec->name, option->value ? "=" : "",
                                         option->value ? option->value : "");
        VEC_PUSH(&repetition->options, strtab_keep(&repetition->texts, word));
        return;
    }
}

/* A signal that asks for the end goes on to the recorder, so that its file can be removed. */
static int wait_for(pid_t child, const sigset_t *watched, bool *was_stopped)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        if (sigwaitinfo(watched, &info) < 0 || info.si_signo == SIGCHLD)
            continue;
        *was_stopped = true;
        if (info.si_code != SI_KERNEL) /* the terminal has told it too */
            kill(child, info.si_signo);
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static struct error *record(struct repetition *repetition, const text_vec *words)
{
    sigset_t watched, before;
    sigemptyset(&watched);
    for (const int *number = (const int[]){SIGCHLD, SIGINT, SIGTERM, SIGHUP, 0}; *number; number++)
        sigaddset(&watched, *number);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watched, &before);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &before);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO && repetition->is_silent; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    pid_t child;
    bool was_stopped = false;
    const int code = posix_spawn(&child, "/proc/self/exe", &actions, &attributes,
                                 (char *const *)words->items, environ);
    repetition->status = code ? EXIT_FAILURE : wait_for(child, &watched, &was_stopped);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return code                 ? error_os(code, "cannot run sprof")
           : was_stopped        ? error_new("interrupted")
           : repetition->status ? error_new("it ended with status %d", repetition->status)
                                : NULL;
}

static struct error *add_run(struct profile *runs, const char *path)
{
    AUTO_PROFILE struct profile run;
    profile_init(&run, true);
    struct load_progress progress = {0};
    const struct load_options options = {
        .resolver = {.with_lines = true, .search.downloads = &progress.downloads},
        .progress = &progress};
    raise_descriptor_limit();
    TRY(profile_load(&run, &(text_vec){&path, 1, 1}, &options));
    profile_mark_run(&run, (uint32_t)runs->quality.figures[QUALITY_RUNS] + 1);
    return profile_merge(runs, &run, &(struct selection){0});
}

struct error *repetition_run(struct repetition *repetition, const char *const *command,
                             struct profile *runs)
{
    const char *scratch = getenv("TMPDIR");
    AUTO_FREE char *folder = xasprintf("%s/sprof-XXXXXX", scratch && *scratch ? scratch : "/tmp");
    if (!mkdtemp(folder))
        return error_os(errno, "cannot make %s", folder);
    AUTO_FREE char *path = xasprintf("%s/run.data", folder);
    AUTO_VEC text_vec words = {0};
    for (const char *const *word = (const char *const[]){"sprof", "record", "-q", "-o", path, NULL};
         *word; word++)
        VEC_PUSH(&words, *word);
    VEC_FOR (option, &repetition->options)
        VEC_PUSH(&words, *option);
    VEC_PUSH(&words, "--");
    do
        VEC_PUSH(&words, *command);
    while (*command++);
    struct error *error = record(repetition, &words);
    error = error || !runs ? error : add_run(runs, path);
    unlink(path);
    rmdir(folder);
    return error;
}

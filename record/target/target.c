#include "record/target/target.h"

#include <errno.h>
#include <unistd.h>

#include "format/base/file.h"
#include "record/proc/procfs.h"
#include "record/target/orphans.h"
#include "record/target/signal_witness.h"

void target_init(struct target *target, const struct scope *scope)
{
    *target = (struct target){.scope = scope, .witness_fd = -1};
}

void target_deinit(struct target *target)
{
    orphan_reaper_destroy(target->reaper);
    command_deinit(&target->command);
    VEC_FOR (process, &target->processes) {
        VEC_FOR (task, &process->tasks)
            fd_close(&task->stat_fd);
        VEC_FREE(&process->tasks);
    }
    VEC_FREE(&target->processes);
    buf_deinit(&target->description);
    jit_launch_deinit(&target->jit_launch);
    fd_close(&target->witness_fd);
}

static struct target_process *find_process(const struct target *target, uint32_t pid)
{
    VEC_FOR (process, &target->processes)
        if (process->pid == pid)
            return process;
    return NULL;
}

/* With `tid` 0, whether it has all of them. */
static bool has_thread(const struct target_process *process, uint32_t tid)
{
    VEC_FOR (task, &process->tasks)
        if (!task->tid || task->tid == tid)
            return true;
    return false;
}

/* Adds a process, or with `one_thread` a thread. Adding one twice does nothing. */
static struct error *add_task(struct target *target, uint32_t id, bool one_thread)
{
    const char *noun = one_thread ? "thread" : "process";
    struct thread_status status;
    char self[16] = "";
    if (readlink("/proc/self", self, sizeof self - 1) < 0 || strtol(self, NULL, 10) != getpid())
        return error_new("sprof needs the /proc of its own PID namespace: run 'mount -t proc proc "
                         "/proc', or give unshare --mount-proc");
    if (!procfs_status(id, &status))
        return error_new("there is no %s %u", noun, id);
    if (!one_thread && status.pid != id)
        return error_new("%u is a thread of process %u: use -t %u, or -p %u for all its threads",
                         id, status.pid, id, status.pid);
    if (status.pid == (uint32_t)getpid())
        return error_new("%s %u is this sprof", noun, id);
    AUTO_CLOSE int stat_fd = procfs_open(id, "stat");
    if (!procfs_is_alive(stat_fd, !one_thread))
        return error_new("%s %u has already ended", noun, id);
    if (!find_process(target, status.pid))
        VEC_PUSH(&target->processes, {.pid = status.pid});
    struct target_process *process = find_process(target, status.pid);
    const uint32_t tid = one_thread ? id : 0;
    if (!has_thread(process, tid))
        VEC_PUSH(&process->tasks, {tid, fd_take(&stat_fd)});
    return NULL;
}

static struct error *open_command(struct target *target, struct strtab *notices)
{
    const struct scope *scope = target->scope;
    struct jit_launch *launch = &target->jit_launch;
    for (char *const *word = scope->command; *word; word++)
        buf_printf(&target->description, word == scope->command ? "%s" : " %s", *word);
    if (!scope->no_jit_flags)
        jit_launch_init(launch, scope->command);
    strtab_intern(notices, launch->notice);
    TRY(command_prepare(&target->command,
                        launch->arguments.count ? launch->arguments.items : scope->command,
                        scope->command_streams, scope->user));
    target->witness_fd = signal_witness_start(target->command.pid);
    return add_task(target, (uint32_t)target->command.pid, false);
}

static bool command_is_alive(struct target *target)
{
    return command_is_running(&target->command);
}

static struct error *open_tasks(struct target *target, struct strtab *notices)
{
    VEC_FOR (pid, &target->scope->pids)
        TRY(add_task(target, *pid, false));
    VEC_FOR (tid, &target->scope->tids)
        TRY(add_task(target, *tid, true));
    VEC_FOR (process, &target->processes) {
        AUTO_FREE char *advice = jit_attach_advice(process->pid);
        strtab_intern(notices, advice);
        buf_add_text(&target->description, process == target->processes.items ? "" : ", ");
        procfs_command(process->pid, &target->description);
    }
    return NULL;
}

static bool some_task_is_alive(struct target *target)
{
    VEC_FOR (process, &target->processes)
        VEC_FOR (task, &process->tasks)
            if (procfs_is_alive(task->stat_fd, !task->tid))
                return true;
    return false;
}

static const struct {
    struct error *(*open)(struct target *target, struct strtab *notices);
    bool (*is_alive)(struct target *target);
} scope_kinds[] = {
    [SCOPE_COMMAND] = {open_command, command_is_alive},
    [SCOPE_TASKS] = {open_tasks, some_task_is_alive},
};

struct error *target_open(struct target *target, struct strtab *notices)
{
    return scope_kinds[target->scope->kind].open(target, notices);
}

bool target_is_alive(struct target *target)
{
    return scope_kinds[target->scope->kind].is_alive(target);
}

struct error *target_release(struct target *target)
{
    target->reaper = orphan_reaper_create(target->command.pid);
    return target_is_launched(target) ? command_release(&target->command) : NULL;
}

void target_adopt(struct target *target, pid_t pid)
{
    target->command = (struct command){.pid = pid, .channel = -1, .exit_fd = -1};
    target->witness_fd = signal_witness_start(pid);
    target->reaper = orphan_reaper_create(pid);
}

bool target_has_process(const struct target *target, uint32_t pid)
{
    return find_process(target, pid) != NULL;
}

bool target_has_whole_process(const struct target *target, uint32_t pid)
{
    const struct target_process *process = find_process(target, pid);
    return process && has_thread(process, 0);
}

bool target_has_only_whole_processes(const struct target *target)
{
    VEC_FOR (process, &target->processes)
        if (!has_thread(process, 0))
            return false;
    return true;
}

int target_list_threads(const struct target *target, target_thread_vec *threads)
{
    VEC_FOR (process, &target->processes) {
        AUTO_VEC u32_vec tids = {0};
        if (procfs_threads(process->pid, &tids) == EMFILE)
            return EMFILE;
        VEC_FOR (tid, &tids)
            VEC_PUSH(threads, {.pid = process->pid,
                               .tid = *tid,
                               .is_sampled = has_thread(process, *tid),
                               .in_whole_process = has_thread(process, 0)});
    }
    return 0;
}

/* A process's leader may have exited. */
static uint32_t live_thread(uint32_t pid, const struct target_task *task)
{
    if (task->tid || procfs_is_alive(task->stat_fd, false))
        return task->tid ? task->tid : pid;
    AUTO_VEC u32_vec tids = {0};
    procfs_threads(pid, &tids);
    return tids.count > 1 ? tids.items[1] : pid;
}

struct error *target_check_each(const struct target *target, struct error *(*check)(uint32_t tid))
{
    VEC_FOR (process, &target->processes)
        VEC_FOR (task, &process->tasks)
            TRY(check(live_thread(process->pid, task)));
    return NULL;
}

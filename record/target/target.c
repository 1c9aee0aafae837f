#include "record/target/target.h"

#include <errno.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/proc/procfs.h"
#include "record/target/family.h"
#include "record/target/orphans.h"
#include "record/target/signal_witness.h"

/* systemd removes a service's cgroup when it restarts it, and then makes it again. */
#define LONGEST_RESTART (3 * SECOND)

void target_init(struct target *target, const struct scope *scope)
{
    *target = (struct target){.scope = scope, .heap_port.fd = -1, .witness_fd = -1};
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
    roster_deinit(&target->roster);
    jit_launch_deinit(&target->jit_launch);
    heap_port_close(&target->heap_port);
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

static struct error *prepare_command(struct target *target, char *const *arguments)
{
    const struct scope *scope = target->scope;
    TRY(command_prepare(&target->command, arguments, target->heap_port.environment,
                        scope->command_streams, scope->user));
    target->witness_fd = signal_witness_start(target->command.pid);
    return NULL;
}

static struct error *open_command(struct target *target, struct strtab *notices)
{
    const struct scope *scope = target->scope;
    struct jit_launch *launch = &target->jit_launch;
    for (char *const *word = scope->command; *word; word++)
        if (word == scope->command || !scope->hides_arguments)
            buf_printf(&target->description, word == scope->command ? "%s" : " %s", *word);
    if (!scope->no_jit_flags)
        jit_launch_init(launch, scope->command, target->needs_perf_map);
    strtab_intern(notices, launch->notice);
    if (scope->samples_heap)
        TRY(heap_port_open(&target->heap_port, scope->heap_interval));
    TRY(prepare_command(target,
                        launch->arguments.count ? launch->arguments.items : scope->command));
    return add_task(target, (uint32_t)target->command.pid, false);
}

static struct error *open_tasks(struct target *target)
{
    VEC_FOR (pid, &target->scope->pids)
        TRY(add_task(target, *pid, false));
    VEC_FOR (tid, &target->scope->tids)
        TRY(add_task(target, *tid, true));
    return NULL;
}

static struct error *open_roster(struct target *target, cpu_wide_test *may_be_cpu_wide)
{
    const struct scope *scope = target->scope;
    TRY(roster_open(&target->roster, scope));
    target->is_cpu_wide = scope->kind != SCOPE_NAME && may_be_cpu_wide &&
                          may_be_cpu_wide(target->roster.cgroup_folder);
    if (target->is_cpu_wide)
        roster_take_all(&target->roster);
    if (scope->command)
        TRY(prepare_command(target, scope->command));
    AUTO_VEC u32_vec pids = {0};
    roster_look(&target->roster, &pids);
    VEC_FOR (pid, &pids) {
        VEC_PUSH(&target->processes, {.pid = *pid});
        VEC_PUSH(&VEC_LAST(&target->processes).tasks, {.stat_fd = -1});
    }
    target->cgroup_last_seen = clock_now();
    return NULL;
}

struct error *target_open(struct target *target, cpu_wide_test *may_be_cpu_wide,
                          struct strtab *notices)
{
    const enum scope_kind kind = target->scope->kind;
    char self[16] = "";
    if (readlink("/proc/self", self, sizeof self - 1) < 0 || strtol(self, NULL, 10) != getpid())
        return error_new("sprof needs the /proc of its own PID namespace: run 'mount -t proc proc "
                         "/proc', or give unshare --mount-proc");
    if (kind == SCOPE_COMMAND)
        return open_command(target, notices);
    return kind == SCOPE_TASKS ? open_tasks(target) : open_roster(target, may_be_cpu_wide);
}

static bool some_task_is_alive(const struct target *target)
{
    VEC_FOR (process, &target->processes)
        VEC_FOR (task, &process->tasks)
            if (procfs_is_alive(task->stat_fd, !task->tid))
                return true;
    return false;
}

bool target_is_alive(struct target *target)
{
    if (target->scope->command)
        return command_is_running(&target->command);
    if (!target->roster.cgroup_folder)
        return target_grows(target) || some_task_is_alive(target);
    const uint64_t now = clock_now();
    if (access(target->roster.cgroup_folder, F_OK) == 0)
        target->cgroup_last_seen = now;
    return now - target->cgroup_last_seen < LONGEST_RESTART;
}

/* On each CPU, the kernel tells of all births itself. */
void target_find_newcomers(struct target *target, u32_vec *pids)
{
    if (!target->is_cpu_wide || target->roster.cgroup_folder)
        roster_look(&target->roster, pids);
}

struct error *target_release(struct target *target)
{
    target->reaper = orphan_reaper_create(target->command.pid);
    return target->command.pid ? command_release(&target->command) : NULL;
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

/* `named` is NULL for a process that was found. */
static int list_threads(uint32_t pid, const struct target_process *named,
                        target_thread_vec *threads)
{
    AUTO_VEC u32_vec tids = {0};
    if (procfs_threads(pid, &tids) == EMFILE)
        return EMFILE;
    VEC_FOR (tid, &tids)
        VEC_PUSH(threads, {.pid = pid,
                           .tid = *tid,
                           .is_sampled = !named || has_thread(named, *tid),
                           .in_whole_process = !named || has_thread(named, 0),
                           .is_named = named != NULL});
    return 0;
}

int target_list_threads_of(const struct target *target, const u32_vec *pids,
                           target_thread_vec *threads)
{
    const enum scope_kind kind = target->scope->kind;
    AUTO_VEC u32_vec family = {0};
    VEC_FOR (pid, pids)
        VEC_PUSH(&family, *pid);
    if (target_inherits(target) && (kind == SCOPE_TASKS || kind == SCOPE_NAME))
        family_add_descendants(&family);
    for (size_t i = 0; i < family.count; i++) {
        const bool is_named = i < pids->count && !target_grows(target);
        if (list_threads(family.items[i], is_named ? find_process(target, family.items[i]) : NULL,
                         threads))
            return EMFILE;
    }
    return 0;
}

int target_list_own_threads(const struct target *target, const u32_vec *pids,
                            target_thread_vec *threads)
{
    int code = 0;
    VEC_FOR (pid, pids)
        code = code ? code : list_threads(*pid, find_process(target, *pid), threads);
    return code;
}

static bool is_listed(const target_thread_vec *threads, uint32_t pid)
{
    VEC_FOR (thread, threads)
        if (thread->pid == pid)
            return true;
    return false;
}

int target_list_threads(const struct target *target, target_thread_vec *threads)
{
    AUTO_VEC u32_vec whole = {0};
    VEC_FOR (process, &target->processes)
        if (has_thread(process, 0))
            VEC_PUSH(&whole, process->pid);
    int code = target_list_threads_of(target, &whole, threads);
    VEC_FOR (process, &target->processes)
        if (!code && !has_thread(process, 0) && !is_listed(threads, process->pid))
            code = list_threads(process->pid, process, threads);
    return code;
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
    struct error *first = NULL;
    VEC_FOR (process, &target->processes)
        VEC_FOR (task, &process->tasks) {
            struct error *error = check(live_thread(process->pid, task));
            if (error && !target_grows(target))
                return error;
            if (!error && target_grows(target)) {
                error_destroy(first);
                return NULL;
            }
            first = error_first(first, error);
        }
    return first;
}

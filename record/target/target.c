#include "record/target/target.h"

#include <unistd.h>

#include "format/base/file.h"
#include "record/proc/procfs.h"

void target_deinit(struct target *target)
{
    VEC_FOR (task, &target->tasks)
        fd_close(&task->stat_fd);
    VEC_FREE(&target->tasks);
}

struct error *target_add(struct target *target, uint32_t id, bool one_thread)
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
    struct target_task task = {status.pid, one_thread ? id : 0, procfs_open(id, "stat")};
    const bool alive = procfs_is_alive(task.stat_fd, !one_thread);
    if (alive && !target_has_thread(target, task.pid, task.tid))
        VEC_PUSH(&target->tasks, task);
    else
        fd_close(&task.stat_fd);
    return alive ? NULL : error_new("%s %u has already ended", noun, id);
}

bool target_has_process(const struct target *target, uint32_t pid)
{
    VEC_FOR (task, &target->tasks)
        if (task->pid == pid)
            return true;
    return false;
}

bool target_has_thread(const struct target *target, uint32_t pid, uint32_t tid)
{
    VEC_FOR (task, &target->tasks)
        if (task->pid == pid && (!task->tid || task->tid == tid))
            return true;
    return false;
}

bool target_is_alive(const struct target *target)
{
    VEC_FOR (task, &target->tasks)
        if (procfs_is_alive(task->stat_fd, !task->tid))
            return true;
    return false;
}

uint32_t target_live_thread(const struct target_task *task)
{
    if (task->tid || procfs_is_alive(task->stat_fd, false))
        return task->tid ? task->tid : task->pid;
    AUTO_VEC u32_vec tids = {0};
    procfs_threads(task->pid, &tids);
    return tids.count > 1 ? tids.items[1] : task->pid;
}

bool target_task_is_first(const struct target *target, const struct target_task *task)
{
    for (const struct target_task *earlier = target->tasks.items; earlier < task; earlier++)
        if (earlier->pid == task->pid)
            return false;
    return true;
}

void target_describe(const struct target *target, struct buf *out)
{
    VEC_FOR (task, &target->tasks) {
        if (!target_task_is_first(target, task))
            continue;
        buf_add_text(out, task == target->tasks.items ? "" : ", ");
        procfs_command(task->pid, out);
    }
}

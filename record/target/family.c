#include "record/target/family.h"

#include <unistd.h>

#include "format/base/file.h"
#include "format/base/idmap.h"
#include "record/proc/procfs.h"

static struct idmap set_of(const u32_vec *pids)
{
    struct idmap set = {0};
    VEC_FOR (pid, pids)
        idmap_put(&set, *pid, true);
    return set;
}

static bool lives(uint32_t pid)
{
    AUTO_CLOSE int fd = procfs_open(pid, "stat");
    return procfs_is_alive(fd, true);
}

void family_add_descendants(u32_vec *pids)
{
    CLEANUP(idmap_deinit) struct idmap listed = set_of(pids);
    idmap_put(&listed, (uint32_t)getpid(), true);
    for (size_t i = 0; i < pids->count; i++) {
        AUTO_VEC u32_vec tids = {0};
        AUTO_VEC u32_vec children = {0};
        procfs_threads(pids->items[i], &tids);
        VEC_FOR (tid, &tids)
            procfs_children(*tid, &children);
        VEC_FOR (child, &children)
            if (!idmap_get(&listed, *child) && lives(*child)) {
                idmap_put(&listed, *child, true);
                VEC_PUSH(pids, *child);
            }
    }
}

void family_find_eldest(const u32_vec *pids, u32_vec *eldest)
{
    CLEANUP(idmap_deinit) struct idmap listed = set_of(pids);
    struct thread_status status;
    VEC_FOR (pid, pids)
        if (lives(*pid) && procfs_status(*pid, &status) && !idmap_get(&listed, status.parent_pid))
            VEC_PUSH(eldest, *pid);
}

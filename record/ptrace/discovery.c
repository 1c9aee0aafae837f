#include "record/ptrace/discovery.h"

#include <fcntl.h>

#include "format/base/clock.h"
#include "format/base/file.h"

/* Beyond this many new IDs, most are other programs', and scanning the target is cheaper. */
#define MAX_NEW_IDS 32

/* An ID is given out when a fork begins, and shows in /proc when that is done. */
#define LONGEST_BIRTH (20 * MILLISECOND)

/* Scans take at most one part in so many of the time: when they are needed, and as a safeguard. */
#define NEEDED_SCAN_FACTOR 20
#define ROUTINE_SCAN_FACTOR 500
#define ROUTINE_SCAN_INTERVAL (20 * MILLISECOND)

static void list_threads_and_children(uint32_t pid, u32_vec *tids, u32_vec *children)
{
    procfs_threads(pid, tids);
    VEC_FOR (tid, tids)
        procfs_children(*tid, children);
}

void discovery_leave_children_of(struct discovery *discovery, uint32_t pid)
{
    AUTO_VEC u32_vec tids = {0};
    AUTO_VEC u32_vec children = {0};
    list_threads_and_children(pid, &tids, &children);
    VEC_FOR (child, &children)
        idmap_put(&discovery->earlier_children, *child, true);
}

void discovery_begin(struct discovery *discovery)
{
    discovery->loadavg_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    discovery->last_id = procfs_reread_last_id(discovery->loadavg_fd);
    discovery->began = discovery->last_poll = clock_now();
}

void discovery_deinit(struct discovery *discovery)
{
    if (discovery->last_poll)
        fd_close(&discovery->loadavg_fd);
    VEC_FREE(&discovery->unborn);
    idmap_deinit(&discovery->earlier_children);
}

/* The kernel rounds a thread's start down to a hundredth of a second. */
static uint64_t birth_of(uint32_t tid, const struct discovery *discovery)
{
    AUTO_CLOSE int fd = procfs_open(tid, "stat");
    const uint64_t now = clock_now();
    return CLAMP(excess(now + 5 * MILLISECOND, procfs_age(fd)), discovery->began, now);
}

/* False if there is no such thread, yet or any more. `birth` is 0 if it is not known. */
static bool consider(struct discovery *discovery, uint32_t tid, uint64_t birth)
{
    if (discovery->knows(discovery, tid))
        return true;
    struct candidate candidate = {.tid = tid, .birth = birth ? birth : birth_of(tid, discovery)};
    if (!procfs_status(tid, &candidate.status))
        return false;
    if (candidate.status.state != 'Z' && candidate.status.state != 'X')
        discovery->offer(discovery, &candidate);
    return true;
}

bool discovery_poll(struct discovery *discovery, uint64_t now)
{
    const uint32_t last_id = procfs_reread_last_id(discovery->loadavg_fd);
    const uint32_t new_ids = last_id - discovery->last_id;
    if (new_ids + (uint64_t)discovery->unborn.count > MAX_NEW_IDS && new_ids)
        discovery->next_scan = discovery->earliest_scan;
    else
        for (uint32_t i = 1; i <= new_ids; i++)
            VEC_PUSH(&discovery->unborn,
                     {discovery->last_id + i, now - (now - discovery->last_poll) / 2});
    discovery->last_id = last_id;
    discovery->last_poll = now;

    size_t kept = 0;
    VEC_FOR (unborn, &discovery->unborn) {
        idmap_remove(&discovery->earlier_children, unborn->tid);
        if (!consider(discovery, unborn->tid, unborn->birth) && now - unborn->birth < LONGEST_BIRTH)
            discovery->unborn.items[kept++] = *unborn;
    }
    discovery->unborn.count = kept;
    return now >= discovery->next_scan;
}

bool discovery_take_child(struct discovery *discovery, uint32_t pid)
{
    if (idmap_get(&discovery->earlier_children, pid) || discovery->knows(discovery, pid))
        return false;
    consider(discovery, pid, 0);
    return discovery->knows(discovery, pid);
}

void discovery_scan(struct discovery *discovery, const u32_vec *pids)
{
    const uint64_t began = clock_now();
    /* Taking in what is found is no cost of looking, and neither is waiting for a CPU. */
    uint64_t cost = 0;
    bool found_process = false;
    VEC_FOR (pid, pids) {
        AUTO_VEC u32_vec tids = {0};
        AUTO_VEC u32_vec children = {0};
        cost -= clock_cpu();
        list_threads_and_children(*pid, &tids, &children);
        cost += clock_cpu();
        VEC_FOR (tid, &tids)
            consider(discovery, *tid, 0);
        VEC_FOR (child, &children) /* one that is found may have a family already */
            found_process |= discovery_take_child(discovery, *child);
    }

    /* The interval at most doubles, so that one slow scan does not make a long blind spot. */
    discovery->routine_interval = MAX(
        MIN(ROUTINE_SCAN_FACTOR * cost, 2 * discovery->routine_interval), ROUTINE_SCAN_INTERVAL);
    discovery->earliest_scan = began + NEEDED_SCAN_FACTOR * cost;
    discovery->next_scan =
        MAX(discovery->earliest_scan, found_process ? 0 : began + discovery->routine_interval);
}

#include "record/target/roster.h"

#include <unistd.h>

#include "format/base/clock.h"
#include "record/proc/procfs.h"
#include "record/target/cgroup.h"

#define YOUTH SECOND
#define FULL_LOOK_INTERVAL (500 * MILLISECOND)

/* Each kind of look takes at most one part in so many of a CPU. */
#define LOOK_COST_FACTOR 100
#define FULL_LOOK_COST_FACTOR 400

#define REPORTED UINT64_MAX
#define LONG_AGO 1

struct error *roster_open(struct roster *roster, const struct scope *scope)
{
    roster->scope = scope;
    if (scope->kind == SCOPE_CGROUP)
        return cgroup_find(scope->cgroup, &roster->cgroup_folder);
    if (scope->kind != SCOPE_NAME)
        return NULL;
    const int code = regcomp(&roster->pattern, scope->name, REG_EXTENDED | REG_NOSUB);
    roster->has_pattern = code == 0;
    if (!code)
        return NULL;
    char reason[128];
    regerror(code, &roster->pattern, reason, sizeof reason);
    return error_new("--name: '%s' is not a regular expression: %s", scope->name, reason);
}

void roster_take_all(struct roster *roster)
{
    roster->takes_all = true;
}

void roster_deinit(struct roster *roster)
{
    if (roster->has_pattern)
        regfree(&roster->pattern);
    free(roster->cgroup_folder);
    idmap_deinit(&roster->seen);
}

static bool is_own_ancestor(uint32_t pid)
{
    struct thread_status status = {.parent_pid = (uint32_t)getppid()};
    while (status.parent_pid != pid)
        if (!status.parent_pid || !procfs_status(status.parent_pid, &status))
            return false;
    return true;
}

static bool matches(const struct roster *roster, const struct thread_status *status)
{
    AUTO_BUF struct buf command = {0};
    procfs_command(status->pid, &command);
    if (regexec(&roster->pattern, buf_text(&command), 0, NULL, 0) &&
        regexec(&roster->pattern, status->name, 0, NULL, 0))
        return false;
    /* The pattern stands in the command lines of sprof's forks, and of the sudo that ran it. */
    return !strstr(buf_text(&command), "--name") ||
           (status->parent_pid != (uint32_t)getpid() && !is_own_ancestor(status->pid));
}

static bool fits(const struct roster *roster, uint32_t pid)
{
    if (roster->takes_all)
        return true;
    struct thread_status status;
    if (pid == (uint32_t)getpid() || !procfs_status(pid, &status))
        return false;
    if (roster->scope->kind == SCOPE_SYSTEM && geteuid() != 0)
        return status.real_uid == getuid();
    return (!roster->has_pattern || matches(roster, &status)) && !procfs_is_kernel_thread(pid);
}

static void look(struct roster *roster, uint64_t now, bool is_full, u32_vec *pids)
{
    AUTO_VEC u32_vec present = {0};
    if (roster->cgroup_folder)
        cgroup_list_processes(roster->cgroup_folder, &present);
    else
        procfs_processes(&present);
    const uint64_t arrival = roster->next_look ? now : LONG_AGO;
    struct idmap seen = {0};
    roster->has_young = false;
    VEC_FOR (pid, &present) {
        if (idmap_get(&seen, *pid))
            continue;
        const uint64_t known = idmap_get(&roster->seen, *pid), since = known ? known : arrival;
        const bool is_young = since != REPORTED && now - since < YOUTH;
        const bool joins = since != REPORTED && (is_full || is_young) && fits(roster, *pid);
        if (joins)
            VEC_PUSH(pids, *pid);
        idmap_put(&seen, *pid, joins ? REPORTED : since);
        roster->has_young |= is_young && !joins;
    }
    idmap_deinit(&roster->seen);
    roster->seen = seen;
}

void roster_look(struct roster *roster, u32_vec *pids)
{
    const uint64_t now = clock_now();
    if (!roster->scope || now < roster->next_look)
        return;
    const uint32_t last_id = procfs_last_id();
    const bool is_full = now >= roster->next_full_look;
    /* A process may be moved into a cgroup at any age. */
    if (!is_full && last_id == roster->last_id && !roster->has_young && !roster->cgroup_folder)
        return;
    roster->last_id = last_id;
    const uint64_t cpu_before = clock_cpu();
    look(roster, now, is_full, pids);
    const uint64_t cost = clock_cpu() - cpu_before;
    roster->next_look = now + (is_full ? 0 : LOOK_COST_FACTOR * cost);
    if (is_full)
        roster->next_full_look = now + MAX(FULL_LOOK_COST_FACTOR * cost, FULL_LOOK_INTERVAL);
}

#include "record/target/cgroup.h"

#include <fts.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "format/base/file.h"
#include "format/base/strtab.h"
#include "format/base/text.h"
#include "format/profile/cgroup_path.h"

#define SHORTEST_ID 4
#define MAX_LISTED 4

static bool is_cgroup(const char *folder)
{
    struct statfs system;
    struct stat status;
    return statfs(folder, &system) == 0 && stat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
           (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC);
}

/* perf_event follows the first, if there is such a one, and otherwise the second. */
enum hierarchy {
    OLD_PERF_EVENT,
    UNIFIED,
    OLD_SYSTEMD,
    HIERARCHY_COUNT,
};

static enum hierarchy hierarchy_of(const struct mntent *mount)
{
    if (strcmp(mount->mnt_type, "cgroup") != 0)
        return strcmp(mount->mnt_type, "cgroup2") == 0 ? UNIFIED : HIERARCHY_COUNT;
    return hasmntopt(mount, "perf_event")     ? OLD_PERF_EVENT
           : hasmntopt(mount, "name=systemd") ? OLD_SYSTEMD
                                              : HIERARCHY_COUNT;
}

static void find_mounts(struct strtab *texts, const char *mounts[HIERARCHY_COUNT])
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return;
    for (const struct mntent *mount; (mount = getmntent(table));) {
        const enum hierarchy hierarchy = hierarchy_of(mount);
        if (hierarchy != HIERARCHY_COUNT && !mounts[hierarchy])
            mounts[hierarchy] = strtab_keep(texts, mount->mnt_dir);
    }
    endmntent(table);
}

/* As systemctl does, it takes "shop" for "shop.service". */
static bool is_unit(const char *folder_name, const char *name)
{
    static const char *const suffixes[] = {"", ".service", ".scope", ".slice"};
    return text_starts_with(folder_name, name) &&
           text_is_among(folder_name + strlen(name), suffixes, ARRAY_SIZE(suffixes));
}

static bool is_container(const char *folder_name, const char *id)
{
    const char *found = cgroup_container_id(folder_name);
    return found && strlen(id) >= SHORTEST_ID && text_starts_with(found, id);
}

/* Names alone are listed, which spares a stat of each of a cgroup's many files. */
static FTS *open_tree(const char *folder)
{
    return fts_open((char *const[]){(char *)folder, NULL},
                    FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
}

static void search_tree(const char *mount, const char *name, struct strtab *texts, text_vec *found)
{
    FTS *tree = open_tree(mount);
    if (!tree)
        return;
    for (FTSENT *entry; (entry = fts_read(tree));)
        if (entry->fts_info == FTS_D && entry->fts_level > 0 &&
            (is_unit(entry->fts_name, name) || is_container(entry->fts_name, name))) {
            VEC_PUSH(found, strtab_keep(texts, entry->fts_path));
            fts_set(tree, entry, FTS_SKIP);
        }
    fts_close(tree);
}

static struct error *refuse_ambiguous(const char *name, const char *mount, const text_vec *found)
{
    AUTO_BUF struct buf list = {0};
    for (size_t i = 0; i < MIN(found->count, (size_t)MAX_LISTED); i++)
        buf_printf(&list, i ? ", %s" : "%s", found->items[i] + strlen(mount));
    return error_new("'%s' fits %zu cgroups, so give a whole path: %s%s", name, found->count,
                     buf_text(&list), found->count > MAX_LISTED ? ", ..." : "");
}

struct error *cgroup_find(const char *name, char **folder)
{
    if (name[0] == '/' && is_cgroup(name)) {
        *folder = xstrdup(name);
        return NULL;
    }
    CLEANUP(strtab_deinit) struct strtab texts = {0};
    const char *mounts[HIERARCHY_COUNT] = {0};
    find_mounts(&texts, mounts);
    if (!mounts[OLD_PERF_EVENT] && !mounts[UNIFIED] && !mounts[OLD_SYSTEMD])
        return error_new("cannot find the cgroup '%s': no cgroup file system is mounted", name);
    for (size_t i = 0; i < HIERARCHY_COUNT; i++) {
        if (!mounts[i])
            continue;
        AUTO_FREE char *path = xasprintf("%s/%s", mounts[i], name + (name[0] == '/'));
        AUTO_VEC text_vec found = {0};
        if (is_cgroup(path))
            VEC_PUSH(&found, path);
        else if (!strchr(name, '/'))
            search_tree(mounts[i], name, &texts, &found);
        if (found.count > 1)
            return refuse_ambiguous(name, mounts[i], &found);
        if (found.count) {
            *folder = xstrdup(found.items[0]);
            return NULL;
        }
    }
    return error_new("there is no cgroup, running unit or container '%s'; a container goes by its "
                     "ID, and 'cat /proc/PID/cgroup' shows a process's path",
                     name);
}

void cgroup_list_processes(const char *folder, u32_vec *pids)
{
    FTS *tree = open_tree(folder);
    if (!tree)
        return;
    for (const FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info != FTS_D)
            continue;
        AUTO_FREE char *path = xasprintf("%s/cgroup.procs", entry->fts_path);
        AUTO_BUF struct buf list = {0};
        file_read_all(path, 64 * MIB, &list);
        /* One that is outside our PID namespace is listed as 0. */
        for (char *at = buf_text(&list), *end;; at = end) {
            const uint32_t pid = (uint32_t)strtoul(at, &end, 10);
            if (end == at)
                break;
            if (pid)
                VEC_PUSH(pids, pid);
        }
    }
    fts_close(tree);
}

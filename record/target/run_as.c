#include "record/target/run_as.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

static void take_entry(struct run_as *run_as, const struct passwd *entry)
{
    *run_as = (struct run_as){.uid = entry->pw_uid,
                              .gid = entry->pw_gid,
                              .name = xstrdup(entry->pw_name),
                              .home = xstrdup(entry->pw_dir)};
    int count = 1;
    do
        VEC_RESERVE(&run_as->groups, (size_t)count);
    while (getgrouplist(run_as->name, run_as->gid, run_as->groups.items, &count) < 0);
    run_as->groups.count = (size_t)count;
}

struct error *run_as_find(const char *user, struct run_as *run_as)
{
    const bool is_number =
        user[0] && !user[strspn(user, "0123456789")] && strtoull(user, NULL, 10) < UINT32_MAX;
    const uid_t number = (uid_t)strtoull(user, NULL, 10);
    const struct passwd *entry = is_number ? getpwuid(number) : getpwnam(user);
    if (!entry && !is_number)
        return error_new("there is no user '%s'", user);
    if (geteuid() != 0 && (entry ? entry->pw_uid : number) != geteuid())
        return error_new("only root can run a command as %s: run sprof with sudo", user);
    if (entry)
        take_entry(run_as, entry);
    else
        *run_as = (struct run_as){.uid = number, .gid = number};
    return NULL;
}

void run_as_deinit(struct run_as *run_as)
{
    VEC_FREE(&run_as->groups);
    free(run_as->name);
    free(run_as->home);
}

int run_as_become(const struct run_as *run_as)
{
    if (geteuid() == 0 && (setgroups(run_as->groups.count, run_as->groups.items) ||
                           setgid(run_as->gid) || setuid(run_as->uid)))
        return errno;
    const char *const settings[][2] = {
        {"HOME", run_as->home}, {"USER", run_as->name}, {"LOGNAME", run_as->name}};
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
        if (settings[i][1] ? setenv(settings[i][0], settings[i][1], true)
                           : unsetenv(settings[i][0]))
            return errno;
    return 0;
}

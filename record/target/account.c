#include "record/target/account.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

static void take_entry(struct account *account, const struct passwd *entry)
{
    *account = (struct account){.uid = entry->pw_uid,
                                .gid = entry->pw_gid,
                                .name = xstrdup(entry->pw_name),
                                .home = xstrdup(entry->pw_dir)};
    int count = 1;
    do
        VEC_RESERVE(&account->groups, (size_t)count);
    while (getgrouplist(account->name, account->gid, account->groups.items, &count) < 0);
    account->groups.count = (size_t)count;
}

struct error *account_find(const char *user, struct account *account)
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
        take_entry(account, entry);
    else
        *account = (struct account){.uid = number, .gid = number};
    return NULL;
}

void account_deinit(struct account *account)
{
    VEC_FREE(&account->groups);
    free(account->name);
    free(account->home);
}

int account_become(const struct account *account)
{
    if (geteuid() == 0 && (setgroups(account->groups.count, account->groups.items) ||
                           setgid(account->gid) || setuid(account->uid)))
        return errno;
    const char *const settings[][2] = {
        {"HOME", account->home}, {"USER", account->name}, {"LOGNAME", account->name}};
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
        if (settings[i][1] ? setenv(settings[i][0], settings[i][1], true)
                           : unsetenv(settings[i][0]))
            return errno;
    return 0;
}

#include "record/target/description.h"

#include <pwd.h>
#include <unistd.h>

#include "format/base/text.h"
#include "record/proc/procfs.h"
#include "record/target/family.h"

#define MAX_NAMED 3
#define WIDTH_AMONG_OTHERS 40

static const char *plural(size_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

static void add_notice(struct strtab *notices, const char *format, ...) PRINTF_LIKE(2);

static void add_notice(struct strtab *notices, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    strtab_intern(notices, text);
}

static void add_command(const struct target *target, uint32_t pid, struct buf *out)
{
    AUTO_BUF struct buf command = {0};
    char name[THREAD_NAME_SIZE];
    if (!target->scope->hides_arguments)
        procfs_command(pid, &command);
    else if (procfs_name(pid, name))
        buf_add_text(&command, name);
    const char *text = buf_text(&command), *end = text;
    for (int i = 0; *end && (i < WIDTH_AMONG_OTHERS || target->processes.count == 1); i++)
        utf8_next(&end);
    buf_printf(out, "%.*s%s", (int)(end - text), text, *end ? "..." : "");
}

static size_t count_descendants(const struct target *target)
{
    AUTO_VEC target_thread_vec threads = {0};
    target_list_threads(target, &threads);
    size_t count = 0;
    VEC_FOR (thread, &threads)
        count += thread->tid == thread->pid && !target_has_process(target, thread->pid);
    return count;
}

static void describe_tasks(struct target *target, struct strtab *notices)
{
    struct buf *out = &target->description;
    const size_t count = target->processes.count, descendants = count_descendants(target);
    for (size_t i = 0; i < MIN(count, (size_t)MAX_NAMED); i++) {
        buf_add_text(out, i ? ", " : "");
        add_command(target, target->processes.items[i].pid, out);
    }
    const size_t others = excess(count, MAX_NAMED) + descendants;
    if (others)
        buf_printf(out, " and %zu more %s", others, plural(others, "process", "processes"));
    if (descendants)
        add_notice(notices, "also sampling %zu %s already running; --no-inherit leaves %s out",
                   descendants, plural(descendants, "descendant that is", "descendants that are"),
                   plural(descendants, "it", "them"));
}

static void describe_name(struct target *target, struct strtab *notices)
{
    const char *name = target->scope->name;
    const size_t count = target->processes.count, descendants = count_descendants(target);
    buf_printf(&target->description, "processes that match '%s'", name);
    if (!count)
        add_notice(notices, "no process matches '%s' yet; waiting for one", name);
    else if (descendants)
        add_notice(notices, "%zu %s '%s', with %zu more %s", count,
                   plural(count, "process matches", "processes match"), name, descendants,
                   plural(descendants, "descendant", "descendants"));
    else
        add_notice(notices, "%zu %s '%s'", count,
                   plural(count, "process matches", "processes match"), name);
}

static void describe_cgroup(struct target *target, struct strtab *notices)
{
    const size_t count = target->processes.count;
    buf_printf(&target->description, "cgroup %s", target->scope->cgroup);
    add_notice(notices, "sampling %s, which has %zu %s now", target->roster.cgroup_folder, count,
               plural(count, "process", "processes"));
}

static void describe_system(struct target *target, struct strtab *notices)
{
    if (target->is_cpu_wide) {
        buf_add_text(&target->description, "the whole system");
    } else if (geteuid() == 0) {
        buf_add_text(&target->description, "all processes");
        add_notice(notices, "sampling each process by itself, and not the kernel's threads");
    } else {
        const struct passwd *user = getpwuid(getuid());
        AUTO_FREE char *name = user ? xstrdup(user->pw_name) : xasprintf("uid %u", getuid());
        buf_printf(&target->description, "all processes of %s", name);
        add_notice(notices, "sampling only the processes of %s; for the whole system, use sudo",
                   name);
    }
}

/* `cpus` is sorted. */
static void add_cpus(const u32_vec *cpus, struct buf *out)
{
    for (size_t first = 0, last = 0; first < cpus->count; first = ++last) {
        while (last + 1 < cpus->count && cpus->items[last + 1] == cpus->items[last] + 1)
            last++;
        buf_printf(out, "%s%u", first ? "," : plural(cpus->count, " on CPU ", " on CPUs "),
                   cpus->items[first]);
        if (last > first)
            buf_printf(out, "-%u", cpus->items[last]);
    }
}

void describe_target(struct target *target, struct strtab *notices)
{
    static void (*const describers[])(struct target *, struct strtab *) = {
        [SCOPE_TASKS] = describe_tasks,
        [SCOPE_NAME] = describe_name,
        [SCOPE_CGROUP] = describe_cgroup,
        [SCOPE_SYSTEM] = describe_system,
    };
    const enum scope_kind kind = target->scope->kind;
    if (kind == SCOPE_COMMAND)
        return;
    describers[kind](target, notices);
    add_cpus(&target->scope->cpus, &target->description);
}

char *describe_leftovers(const u32_vec *pids)
{
    AUTO_VEC u32_vec eldest = {0};
    family_find_eldest(pids, &eldest);
    char name[THREAD_NAME_SIZE];
    if (!eldest.count || !procfs_name(eldest.items[0], name))
        return NULL;
    AUTO_BUF struct buf line = {0};
    buf_printf(&line, "the command has ended, but left %s", name);
    if (eldest.count > 1)
        buf_printf(&line, " and %zu more", eldest.count - 1);
    buf_printf(&line, " running; to follow %s, record with -p ",
               plural(eldest.count, "it", "them"));
    for (size_t i = 0; i < MIN(eldest.count, (size_t)MAX_NAMED); i++)
        buf_printf(&line, i ? ",%u" : "%u", eldest.items[i]);
    return xasprintf("%s%s", buf_text(&line), eldest.count > MAX_NAMED ? ",..." : "");
}

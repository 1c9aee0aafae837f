#include "record/proc/process_facts.h"

#include <limits.h>

#include "format/base/file.h"
#include "format/base/text.h"

#define MAX_BYTES_READ (256 * KIB)
#define GAP " ... "
#define DELETED " (deleted)"

void process_facts_deinit(struct process_facts *facts)
{
    buf_deinit(&facts->command_line);
    buf_deinit(&facts->cgroup);
}

/* Makes one line of the words in a "cmdline" file. */
static void command_line_tidy(struct buf *words)
{
    for (size_t i = 0; i < words->size; i++)
        words->bytes[i] = words->bytes[i] ? words->bytes[i] : ' ';
    while (words->size && words->bytes[words->size - 1] == ' ') /* a title's padding */
        words->size--;
    if (words->size <= MAX_COMMAND_LINE)
        return;
    /* A compiler's file comes after its options, and a server's before them. */
    const size_t half = (MAX_COMMAND_LINE - strlen(GAP)) / 2;
    memcpy(words->bytes + half, GAP, strlen(GAP));
    memmove(words->bytes + half + strlen(GAP), words->bytes + words->size - half, half);
    words->size = 2 * half + strlen(GAP);
}

/* Where both versions are mounted, the second may hold nothing but its root. */
static int rank_of(const char *controllers, const char *path)
{
    if (strcmp(path, "/") == 0)
        return 1;
    if (!controllers[0])
        return 5;
    return strstr(controllers, "perf_event") ? 4 : strstr(controllers, "name=systemd") ? 3 : 2;
}

void cgroup_choose_path(char *lines, struct buf *out)
{
    const char *best = "";
    int best_rank = 0;
    for (char *path; (path = strsep(&lines, "\n"));) {
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (path && path[0] == '/' && rank_of(controllers, path) > best_rank) {
            best_rank = rank_of(controllers, path);
            best = path;
        }
    }
    const size_t length = strlen(best) - (text_ends_with(best, DELETED) ? strlen(DELETED) : 0);
    buf_add(out, best, MIN(length, (size_t)PATH_MAX));
}

static void read_file(uint32_t tid, const char *name, struct buf *out)
{
    AUTO_CLOSE int fd = procfs_open(tid, name);
    if (fd >= 0)
        fd_read_all(fd, MAX_BYTES_READ, out);
}

bool process_facts_read(struct process_facts *facts, uint32_t pid, uint32_t tid,
                        bool with_command_line)
{
    /* It is the first to go when a process ends. */
    if (with_command_line)
        read_file(pid, "cmdline", &facts->command_line);
    if (with_command_line && !facts->command_line.size && tid != pid)
        read_file(tid, "cmdline", &facts->command_line);
    command_line_tidy(&facts->command_line);
    AUTO_BUF struct buf cgroups = {0};
    read_file(pid, "cgroup", &cgroups);
    /* One that is ending may have left its cgroup. */
    const bool is_there = procfs_origin(pid, &facts->origin);
    if (is_there && !facts->origin.is_ending)
        cgroup_choose_path(buf_text(&cgroups), &facts->cgroup);
    return is_there || facts->command_line.size;
}

#include "record/proc/time_namespace.h"

#include <fcntl.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/text.h"
#include "record/proc/procfs.h"

static bool shares_with_children(int directory)
{
    struct stat own, children;
    return fstatat(directory, "ns/time", &own, 0) ||
           fstatat(directory, "ns/time_for_children", &children, 0) ||
           own.st_ino == children.st_ino;
}

/* The file opens with "monotonic SECONDS NANOSECONDS", for the namespace that children would get.
 */
static int64_t offset_in(const char *path)
{
    static const char clock_name[] = "monotonic";
    AUTO_CLOSE int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int fd = openat(directory, "timens_offsets", O_RDONLY | O_CLOEXEC);
    char text[128], *rest;
    if (!procfs_reread(fd, text, sizeof text) || !text_starts_with(text, clock_name))
        return 0;
    const uint64_t seconds = (uint64_t)strtoll(text + strlen(clock_name), &rest, 10);
    const int64_t offset = (int64_t)(seconds * SECOND + strtoull(rest, NULL, 10));
    return offset && shares_with_children(directory) ? offset : 0;
}

int64_t time_namespace_offset(uint32_t tid)
{
    AUTO_FREE char *path = xasprintf("/proc/%u", tid);
    return offset_in(path);
}

int64_t time_namespace_own_offset(void)
{
    return offset_in("/proc/self");
}

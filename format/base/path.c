#include "format/base/path.h"

#include <stdbool.h>
#include <string.h>

#include "format/base/alloc.h"

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_directory(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return xstrdup(".");
    return xstrndup(path, slash == path ? 1 : (size_t)(slash - path));
}

void path_simplify(char *path)
{
    char *const start = path + (path[0] == '/');
    char *end = start;
    size_t names = 0;
    for (const char *at = start; *at; at += strspn(at, "/")) {
        const size_t length = strcspn(at, "/");
        const bool is_parent = length == 2 && at[0] == '.' && at[1] == '.';
        if (is_parent && names) {
            names--;
            while (end > start && *--end != '/')
                continue;
        } else if (length > 1 || (length == 1 && at[0] != '.')) {
            names += !is_parent;
            if (end > start)
                *end++ = '/';
            memmove(end, at, length);
            end += length;
        }
        at += length;
    }
    *end = '\0';
}

#include "record/runtime/launchers.h"

#include <glob.h>
#include <unistd.h>

#include "format/base/path.h"
#include "record/runtime/runtime_reader.h"

static char *real_path_of(const char *command)
{
    if (strchr(command, '/'))
        return realpath(command, NULL);
    AUTO_FREE char *folders = xstrdup(getenv("PATH") ? getenv("PATH") : "");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = xasprintf("%s/%s", *folder ? folder : ".", command);
        if (access(path, X_OK) == 0)
            return realpath(path, NULL);
    }
    return NULL;
}

/* NULL if there is no such ELF file. */
static struct elf_file *open_elf(const char *path)
{
    struct elf_file *file = NULL;
    error_destroy(path ? elf_file_open(path, &file) : NULL);
    return file;
}

static bool holds_unknown_runtime(const struct elf_file *file)
{
    struct runtime_image images[RUNTIME_COUNT];
    for (size_t i = runtimes_in(file, images); i-- > 0;)
        if (images[i].runtime->has_perf_map && !runtime_can_be_read(&images[i]))
            return true;
    return false;
}

/* The library that a thin launcher loads from its own installation. */
static const char *library_of(const struct elf_file *launcher)
{
    static const char prefix[] = "libnode.so";
    const struct elf_section *names = elf_file_section(launcher, ".dynstr");
    const uint8_t *found =
        names ? memmem(names->data.at, names->data.left, prefix, strlen(prefix)) : NULL;
    struct cursor name =
        found ? cursor_at(names->data, (size_t)(found - names->data.at)) : (struct cursor){0};
    return found ? cursor_string(&name) : "libjvm.so";
}

bool launches_unknown_runtime(const char *command)
{
    AUTO_FREE char *path = real_path_of(command);
    struct elf_file *launcher = open_elf(path);
    if (!launcher)
        return false;
    /* It lies in "lib" or "lib64", or in a folder within: "server", or that of the CPU. */
    glob_t found = {0};
    for (int depth = 0; depth < 2 && !found.gl_pathc; depth++) {
        AUTO_FREE char *pattern = xasprintf("%.*s../lib*/%s%s", (int)(path_base(path) - path), path,
                                            depth ? "*/" : "", library_of(launcher));
        glob(pattern, 0, NULL, &found);
    }
    struct elf_file *library = open_elf(found.gl_pathc ? found.gl_pathv[0] : NULL);
    const bool is_unknown =
        holds_unknown_runtime(launcher) || (library && holds_unknown_runtime(library));
    globfree(&found);
    elf_file_destroy(library);
    elf_file_destroy(launcher);
    return is_unknown;
}

#include "record/target/ports/heap_library.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "config.h"
#include "format/base/file.h"
#include "format/base/outfile.h"
#include "format/base/strtab.h"
#include "record/proc/procfs.h"
#include "symbol/find/cache_directory.h"

#ifdef STANDALONE

static const uint8_t library[] = {
#include "record/target/ports/heap_library.inc"
};

/* It stays, since the command's descendants may start programs after sprof has ended. */
static struct error *locate(char **path)
{
    AUTO_FREE char *name = xasprintf("lib-%016" PRIx64, hash_bytes(library, sizeof library));
    AUTO_FREE char *folder = cache_directory(name, true);
    if (!folder)
        return error_new(
            "--heap needs a folder for its library: set XDG_CACHE_HOME to one of your own");
    *path = xasprintf("%s/" HEAP_LIBRARY, folder);
    if (access(*path, R_OK) == 0)
        return NULL;
    struct outfile file;
    TRY(outfile_open(&file, *path, 0644));
    const int code = fd_write_all(file.fd, library, sizeof library);
    struct error *error =
        code ? error_os(code, "cannot write %s", *path) : outfile_commit(&file, false);
    outfile_close(&file);
    return error;
}

#else

/* Beside sprof in the build tree, and then as installed, wherever that has been moved. */
static struct error *locate(char **path)
{
    AUTO_FREE char *folder = procfs_link("/proc/self/exe");
    if (folder && strrchr(folder, '/'))
        *strrchr(folder, '/') = '\0';
    const char *const places[][2] = {{folder, ""}, {folder, "/../lib/sprof"}, {PKGLIBDIR, ""}};
    for (size_t i = 0; i < ARRAY_SIZE(places) && !*path; i++) {
        AUTO_FREE char *tried =
            xasprintf("%s%s/" HEAP_LIBRARY, places[i][0] ? places[i][0] : PKGLIBDIR, places[i][1]);
        *path = realpath(tried, NULL);
    }
    return *path ? NULL
                 : error_new("--heap needs " HEAP_LIBRARY
                             ", which is neither beside sprof nor in " PKGLIBDIR);
}

#endif

struct error *heap_library_find(char **path)
{
    *path = NULL;
    TRY(locate(path));
    return strpbrk(*path, " :")
               ? error_new("%s cannot be preloaded, as its path has a space or a colon", *path)
               : NULL;
}

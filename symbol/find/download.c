#include "symbol/find/download.h"

#include "config.h"

bool download_has_servers(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

#ifdef HAVE_DEBUGINFOD

#include <elfutils/debuginfod.h>
#include <pthread.h>
#include <unistd.h>

#include "format/base/library.h"

/* The library brings in dozens of others, which would slow every start of sprof. */
static struct {
    __typeof__(debuginfod_begin) *begin;
    __typeof__(debuginfod_end) *end;
    __typeof__(debuginfod_find_debuginfo) *find_debuginfo, *find_executable;
    __typeof__(debuginfod_set_progressfn) *set_progressfn;
    __typeof__(debuginfod_set_user_data) *set_user_data;
    __typeof__(debuginfod_get_user_data) *get_user_data;
    const char *obstacle;
} library;

static void load_library(void)
{
    void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);
#define BIND(name) LIBRARY_BIND(handle, library.name, "debuginfod_" #name)
    if (!(handle && BIND(begin) && BIND(end) && BIND(find_debuginfo) && BIND(find_executable) &&
          BIND(set_progressfn) && BIND(set_user_data) && BIND(get_user_data))) {
        library.obstacle = "DEBUGINFOD_URLS is set, but libdebuginfod is not installed";
        return;
    }
    /* elfutils can be built with a dummy of it, as conda-forge's is. */
    debuginfod_client *client = library.begin();
    if (client)
        library.end(client);
    else
        library.obstacle =
            "DEBUGINFOD_URLS is set, but the installed libdebuginfod cannot download";
}

const char *download_obstacle(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!download_has_servers())
        return NULL;
    pthread_once(&once, load_library);
    return library.obstacle;
}

static int on_progress(debuginfod_client *client, long done, long total)
{
    struct download_status *status = library.get_user_data(client);
    __atomic_store_n(&status->bytes_done, total > 0 ? (uint64_t)done : 0, __ATOMIC_RELAXED);
    __atomic_store_n(&status->bytes_total, total > 0 ? (uint64_t)total : 0, __ATOMIC_RELAXED);
    return __atomic_load_n(&status->skip, __ATOMIC_RELAXED);
}

char *download(enum download_kind kind, const struct build_id *id, struct download_status *status)
{
    if (!status || !id->size || !download_has_servers() || download_obstacle() ||
        __atomic_load_n(&status->skip, __ATOMIC_RELAXED))
        return NULL;
    debuginfod_client *client = library.begin();
    if (!client)
        return NULL;
    library.set_user_data(client, status);
    library.set_progressfn(client, on_progress);
    __atomic_add_fetch(&status->active, 1, __ATOMIC_RELAXED);
    char *path = NULL;
    const int fd = (kind == DOWNLOAD_BINARY ? library.find_executable : library.find_debuginfo)(
        client, id->bytes, id->size, &path);
    __atomic_sub_fetch(&status->active, 1, __ATOMIC_RELAXED);
    library.end(client);
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}

#else

const char *download_obstacle(void)
{
    return download_has_servers()
               ? "DEBUGINFOD_URLS is set, but this sprof was built without libdebuginfod"
               : NULL;
}

char *download(enum download_kind kind __attribute__((unused)),
               const struct build_id *id __attribute__((unused)),
               struct download_status *status __attribute__((unused)))
{
    return NULL;
}

#endif

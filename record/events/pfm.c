#include "record/events/pfm.h"

#include "config.h"

#ifdef HAVE_PFM

#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>

#include "format/base/library.h"

/* Its tables take megabytes, and time to relocate. */
static struct {
    __typeof__(pfm_initialize) *initialize;
    __typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
    __typeof__(pfm_get_pmu_info) *get_pmu_info;
    __typeof__(pfm_get_event_info) *get_event_info;
    __typeof__(pfm_get_event_attr_info) *get_event_attr_info;
    __typeof__(pfm_get_event_next) *get_event_next;
    const char *obstacle;
} library;

static void load_library(void)
{
    void *handle = dlopen("libpfm.so.4", RTLD_NOW);
#define BIND(name) LIBRARY_BIND(handle, library.name, "pfm_" #name)
    if (!(handle && BIND(initialize) && BIND(get_os_event_encoding) && BIND(get_pmu_info) &&
          BIND(get_event_info) && BIND(get_event_attr_info) && BIND(get_event_next)))
        library.obstacle = "libpfm4 is not installed";
    else if (library.initialize() != PFM_SUCCESS)
        library.obstacle = "libpfm4 does not know this machine";
}

const char *pfm_obstacle(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    return library.obstacle;
}

bool pfm_find(const char *name, struct event_code *code)
{
    struct perf_event_attr attributes = {.size = sizeof attributes};
    pfm_perf_encode_arg_t result = {.attr = &attributes, .size = sizeof result};
    if (pfm_obstacle() ||
        library.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &result) !=
            PFM_SUCCESS ||
        attributes.type == PERF_TYPE_TRACEPOINT || attributes.type == PERF_TYPE_SOFTWARE)
        return false;
    *code = (struct event_code){attributes.type,
                                {attributes.config, attributes.config1, attributes.config2}};
    return true;
}

static void list_event(int index, struct strtab *names)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (library.get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
        return;
    bool has_kinds = false;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t part = {.size = sizeof part};
        if (library.get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &part) != PFM_SUCCESS ||
            part.type != PFM_ATTR_UMASK)
            continue;
        AUTO_FREE char *name = xasprintf("%s.%s", event.name, part.name);
        strtab_intern(names, name);
        has_kinds = true;
    }
    if (!has_kinds)
        strtab_intern(names, event.name);
}

void pfm_list(struct strtab *names)
{
    for (pfm_pmu_t each = PFM_PMU_NONE; each < PFM_PMU_MAX && !pfm_obstacle(); each++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (library.get_pmu_info(each, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = pmu.first_event; index >= 0; index = library.get_event_next(index))
            list_event(index, names);
    }
}

#else

#pragma GCC diagnostic ignored "-Wunused-parameter"

const char *pfm_obstacle(void)
{
    return "this sprof was built without libpfm4";
}

bool pfm_find(const char *name, struct event_code *code)
{
    return false;
}

void pfm_list(struct strtab *names)
{
}

#endif

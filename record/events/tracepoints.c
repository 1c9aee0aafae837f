#include "record/events/tracepoints.h"

#include <errno.h>
#include <linux/mount.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "config.h"
#include "format/base/file.h"
#include "format/base/library.h"

static bool is_readable(const char *folder)
{
    AUTO_FREE char *path = xasprintf("%s/events", folder);
    return eaccess(path, R_OK | X_OK) == 0;
}

/* It is attached nowhere, and goes away with its descriptor. */
static int mount_privately(void)
{
    AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    return context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0)
               ? -1
               : (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

static const char *find_mounted(void)
{
    static const char *const usual[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
        if (is_readable(usual[i]))
            return usual[i];
    return NULL;
}

bool tracefs_is_mounted(void)
{
    return find_mounted() != NULL;
}

struct error *tracefs_find(const char **folder)
{
    static char private_mount[32];
    if ((*folder = find_mounted()))
        return NULL;
    const int fd = private_mount[0] ? -1 : mount_privately();
    if (fd >= 0)
        snprintf(private_mount, sizeof private_mount, "/proc/self/fd/%d", fd);
    if (*(*folder = private_mount))
        return NULL;
    return error_new("%s", geteuid() ? "tracepoints and kprobes need root: run sprof with sudo"
                           : errno == ENODEV
                               ? "this kernel has no tracefs"
                               : "tracefs is not mounted, and sprof may not mount it: in "
                                 "a container, add -v /sys/kernel/tracing:/sys/kernel/tracing");
}

size_t tracepoint_read_fields(const struct tracepoint *tracepoint, struct cursor raw,
                              struct attribute fields[MAX_TRACEPOINT_FIELDS])
{
    size_t count = 0;
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        struct cursor at = cursor_at(raw, field->offset);
        const int64_t number = field->is_signed && field->size
                                   ? cursor_signed(&at, field->size)
                                   : (int64_t)cursor_fixed(&at, field->size);
        if (!at.failed)
            fields[count++] = (struct attribute){ATTRIBUTE_NUMBER, field->name, "", number};
    }
    return count;
}

#ifdef HAVE_TRACEFS

#include <tracefs.h>

static struct {
    __typeof__(tracefs_event_systems) *tracefs_event_systems;
    __typeof__(tracefs_system_events) *tracefs_system_events;
    __typeof__(tracefs_list_free) *tracefs_list_free;
    __typeof__(tep_alloc) *tep_alloc;
    __typeof__(tep_free) *tep_free;
    __typeof__(tep_parse_format) *tep_parse_format;
} library;

/* The first library brings in the second. */
static struct error *prepare(const char **folder)
{
    TRY(tracefs_find(folder));
    void *handle = dlopen("libtracefs.so.1", RTLD_NOW);
#define BIND(name) LIBRARY_BIND(handle, library.name, #name)
    return handle && BIND(tracefs_event_systems) && BIND(tracefs_system_events) &&
                   BIND(tracefs_list_free) && BIND(tep_alloc) && BIND(tep_free) &&
                   BIND(tep_parse_format)
               ? NULL
               : error_new("tracepoints need libtracefs, which is not installed");
}

struct error *tracepoints_list(struct strtab *names)
{
    const char *folder;
    TRY(prepare(&folder));
    char **systems = library.tracefs_event_systems(folder);
    for (char **system = systems; system && *system; system++) {
        char **events = library.tracefs_system_events(folder, *system);
        for (char **event = events; event && *event; event++) {
            AUTO_FREE char *name = xasprintf("%s:%s", *system, *event);
            strtab_intern(names, name);
        }
        library.tracefs_list_free(events);
    }
    library.tracefs_list_free(systems);
    return NULL;
}

/* Pointers and text would be the program's data, and would make every sample unlike the last. */
static void take_fields(const struct tep_event *event, struct strtab *texts,
                        struct tracepoint *tracepoint)
{
    const unsigned long other =
        TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_POINTER | TEP_FIELD_IS_STRING | TEP_FIELD_IS_DYNAMIC;
    for (const struct tep_format_field *field = event->format.fields;
         field && tracepoint->field_count < MAX_TRACEPOINT_FIELDS; field = field->next)
        if (!(field->flags & other) && field->size > 0 && field->size <= 8 &&
            strncmp(field->name, "__", 2) != 0)
            tracepoint->fields[tracepoint->field_count++] = (struct tracepoint_field){
                strtab_keep(texts, field->name), (uint16_t)field->offset, (uint16_t)field->size,
                field->flags & TEP_FIELD_IS_SIGNED};
}

struct error *tracepoint_load(const char *name, struct strtab *texts, struct tracepoint *tracepoint)
{
    const char *folder, *colon = strchr(name, ':');
    TRY(prepare(&folder));
    AUTO_FREE char *system = xstrndup(name, (size_t)(colon - name));
    AUTO_FREE char *path = xasprintf("%s/events/%s/%s/format", folder, system, colon + 1);
    AUTO_BUF struct buf format = {0};
    const int code = file_read_all(path, MIB, &format);
    if (code)
        return error_os(code, "cannot read the format of %s", name);
    struct tep_handle *parser = library.tep_alloc();
    struct tep_event *event = NULL;
    /* It fails on a way of printing that it does not know, which is of no use here anyway. */
    if (parser)
        library.tep_parse_format(parser, &event, buf_text(&format), format.size, system);
    if (event) {
        *tracepoint =
            (struct tracepoint){.name = strtab_keep(texts, name), .id = (uint64_t)event->id};
        take_fields(event, texts, tracepoint);
    }
    const bool is_parsed = event != NULL;
    library.tep_free(parser);
    return is_parsed ? NULL : error_new("libtraceevent cannot read the format of %s", name);
}

#else

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct error *tracepoints_list(struct strtab *names)
{
    return error_new("this sprof was built without libtracefs, which tracepoints need");
}

struct error *tracepoint_load(const char *name, struct strtab *texts, struct tracepoint *tracepoint)
{
    return tracepoints_list(texts);
}

#endif

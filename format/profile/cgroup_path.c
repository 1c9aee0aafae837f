#include "format/profile/cgroup_path.h"

#include <stdio.h>

#include "format/base/text.h"

#define HEX_DIGITS "0123456789abcdef"
#define SHORT_ID_LENGTH 12
#define STATIC_POD_UID_LENGTH 32

/* Runtimes call it ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. */
const char *cgroup_container_id(const char *folder_name)
{
    const char *id = folder_name;
    for (const char *at = folder_name; (at = strpbrk(at, "-:"));)
        id = ++at;
    /* Some give its monitor a scope with the same ID. */
    if (strspn(id, HEX_DIGITS) != CONTAINER_ID_LENGTH || strstr(folder_name, "conmon"))
        return NULL;
    const char *suffix = id + CONTAINER_ID_LENGTH;
    return !*suffix || strcmp(suffix, ".scope") == 0 ? id : NULL;
}

/* The kubelet calls it podUID, or for systemd kubepods-CLASS-podUID.slice with _ for each dash. */
static void take_pod(struct cgroup_owner *owner, const char *folder_name)
{
    const char *mark = strstr(folder_name, "-pod");
    const char *uid = text_starts_with(folder_name, "pod") ? folder_name + strlen("pod")
                      : mark                               ? mark + strlen("-pod")
                                                           : "";
    const size_t length = strspn(uid, HEX_DIGITS "-_");
    if (length != POD_UID_LENGTH && length != STATIC_POD_UID_LENGTH)
        return;
    for (size_t i = 0; i < length; i++)
        owner->pod[i] = (char)(uid[i] == '_' ? '-' : uid[i]);
    owner->pod[length] = '\0';
}

/* A slice holds only other units. */
static bool is_unit(const char *folder_name)
{
    static const char *const suffixes[] = {".service", ".scope", ".socket", ".mount", ".swap"};
    const char *dot = strrchr(folder_name, '.');
    return dot && dot != folder_name && text_is_among(dot, suffixes, ARRAY_SIZE(suffixes));
}

static bool is_user_manager(const char *unit)
{
    return text_starts_with(unit, "user@");
}

/* Such names are new each time: session-42.scope, app-gnome-gimp-1234.scope, run-u7.service. */
static bool is_made_up(const char *unit)
{
    return strpbrk(unit, "0123456789") &&
           (text_ends_with(unit, ".scope") || text_starts_with(unit, "run-"));
}

static void name_service(struct cgroup_owner *owner)
{
    const char *unit = owner->unit;
    /* A service that runs one container names it well, but the runtime's own service does not. */
    const bool is_runtimes = owner->pod[0] || is_user_manager(unit) ||
                             strcmp(unit, "docker.service") == 0 ||
                             strcmp(unit, "containerd.service") == 0;
    if (unit[0] && !is_made_up(unit) && !(owner->container[0] && is_runtimes)) {
        /* The instances of a template are one service. */
        const size_t stem = (size_t)(strrchr(unit, '.') - unit);
        memcpy(owner->service, unit, MIN(stem, strcspn(unit, "@")));
    } else if (owner->container[0]) {
        snprintf(owner->service, sizeof owner->service, CONTAINER_SERVICE "-%.*s", SHORT_ID_LENGTH,
                 owner->container);
    }
}

struct cgroup_owner cgroup_owner_of(const char *path)
{
    struct cgroup_owner owner = {0};
    AUTO_FREE char *copy = xstrdup(path);
    for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
        name += name[0] == '_'; /* systemd's escape for what could be one of the kernel's files */
        /* Those below a unit or in a container are its own affair, unless it manages a user's. */
        if (is_unit(name) && strlen(name) <= NAME_MAX && !owner.container[0] &&
            (!owner.unit[0] || is_user_manager(owner.unit)))
            snprintf(owner.unit, sizeof owner.unit, "%s", name);
        take_pod(&owner, name);
        const char *id = cgroup_container_id(name);
        if (id)
            memcpy(owner.container, id, CONTAINER_ID_LENGTH);
    }
    name_service(&owner);
    return owner;
}

/* What a cgroup's path tells of whose processes it holds. Nothing here looks at the machine. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#define CONTAINER_ID_LENGTH 64
#define POD_UID_LENGTH 36

/* A container has no name that its path tells, so its service is this, a dash and its short ID. */
#define CONTAINER_SERVICE "container"

/* Each is empty if the path does not tell. */
struct cgroup_owner {
    char unit[NAME_MAX + 1];                 /* systemd's; a user's own rather than its manager */
    char container[CONTAINER_ID_LENGTH + 1]; /* the innermost */
    char pod[POD_UID_LENGTH + 1];
    char service[NAME_MAX + 1]; /* what to call it: none for a login session, or `systemd-run` */
};

struct cgroup_owner cgroup_owner_of(const char *path);

/* Where the ID begins in the name of a container's folder, or NULL if it is not one's. */
const char *cgroup_container_id(const char *folder_name);

/* The kernel's tracepoints, and their fields. */
#pragma once

#include "format/base/cursor.h"
#include "format/base/error.h"
#include "format/base/strtab.h"
#include "format/event/attribute.h"

#define MAX_TRACEPOINT_FIELDS 24

struct tracepoint_field {
    const char *name;
    uint16_t offset, size;
    bool is_signed;
};

struct tracepoint {
    const char *name; /* SYSTEM:EVENT */
    uint64_t id;
    size_t field_count; /* of those that are plain numbers */
    struct tracepoint_field fields[MAX_TRACEPOINT_FIELDS];
};

/* Where tracefs can be read. If it is not mounted, root gets a mount that only sprof can reach. */
MUST_CHECK struct error *tracefs_find(const char **folder);

bool tracefs_is_mounted(void);

/* Adds the names of all. */
MUST_CHECK struct error *tracepoints_list(struct strtab *names);

/* Its strings are kept in `texts`. */
MUST_CHECK struct error *tracepoint_load(const char *name, struct strtab *texts,
                                         struct tracepoint *tracepoint);

/* Gives each field its value in a sample's raw data. Returns how many it has filled in. */
size_t tracepoint_read_fields(const struct tracepoint *tracepoint, struct cursor raw,
                              struct attribute fields[MAX_TRACEPOINT_FIELDS]);

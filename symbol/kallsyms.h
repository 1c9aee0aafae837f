/*
 * The running kernel's symbols. The kernel takes tens of milliseconds to list them, so the list is
 * cached, sorted, until the next boot, and searched in place.
 */
#pragma once

#include "format/base/buf.h"
#include "format/base/cursor.h"

/* A zeroed list is empty. */
struct kallsyms {
    struct cursor text; /* in `mapped` or `fresh` */
    const uint8_t *mapped;
    size_t mapped_size;
    struct buf fresh;
    struct buf name;
};

struct kernel_symbol {
    uint64_t start, end;
    const char *name; /* valid until the next look-up */
};

/* The list stays empty if the kernel hides its addresses from this user. */
void kallsyms_load(struct kallsyms *list);

/* Uses instead what has been put in `fresh`, laid out as in /proc/kallsyms. */
void kallsyms_parse(struct kallsyms *list);
void kallsyms_deinit(struct kallsyms *list);

bool kallsyms_find(struct kallsyms *list, uint64_t address, struct kernel_symbol *symbol);

/* Where to look for binaries and debug files, beyond the paths that a recording names. */
#pragma once

#include "format/arch/arch.h"
#include "format/base/vec.h"

/* Shared between the threads that download and the one that shows it. Use the fields atomically. */
struct download_status {
    uint32_t active;
    uint64_t bytes_done, bytes_total;
    bool skip; /* abandon these, and start no more */
};

/* Its strings are borrowed. A zeroed one has the defaults, and downloads nothing. */
struct search {
    text_vec debug_dirs;
    const char *sysroot;
    const struct arch *arch; /* whose code ran; binaries for another are not used. NULL: any */
    bool prefers_copies;     /* to the originals, which may be rewritten while they are in use */
    struct download_status *downloads;
    struct file_trail *trail; /* told of every path that is tried; may be NULL */
};

static inline bool search_admits_machine(const struct search *search, uint16_t elf_machine)
{
    return !search->arch || search->arch->elf_machine == elf_machine;
}

/* False if there was nothing to skip, or that was asked for already. Signal handlers may call. */
static inline bool skip_downloads(struct download_status *status)
{
    return __atomic_load_n(&status->active, __ATOMIC_RELAXED) &&
           !__atomic_exchange_n(&status->skip, true, __ATOMIC_RELAXED);
}

/* The phrases by which a module's advice is recognised. Packed files hold them, so they stay. */
#pragma once

#include "format/base/text.h"
#include "format/event/event.h"

/* How advice begins if all that the module lacks is names. */
#define ADVICE_STRIPPED "it is stripped"
#define ADVICE_NO_SYMBOL "it has no symbols there"
#define ADVICE_VDSO "the kernel names only its entry points"
#define ADVICE_JIT "the runtime did not list this code"

/* Remedies for a distribution's binaries. */
#define ADVICE_SERVERS "set DEBUGINFOD_URLS, or "
#define ADVICE_PACKAGE "install the -dbgsym or -debuginfo package"
#define ADVICE_LIBC_PACKAGE "install libc6-dbg or glibc-debuginfo"

#define JIT_MODULE "[jit]"

static inline bool advice_is_on_names(const char *advice)
{
    return text_starts_with(advice, ADVICE_STRIPPED) ||
           text_starts_with(advice, ADVICE_NO_SYMBOL) || text_starts_with(advice, ADVICE_VDSO) ||
           text_starts_with(advice, ADVICE_JIT);
}

/* How to record with more privileges, given the recording's flags. It follows "record". */
static inline const char *with_privileges(uint32_t flags)
{
    return flags & RECORDED_BY_ROOT   ? "with all of root's capabilities, as outside a container"
           : flags & RECORDED_BY_USER ? "with sudo"
                                      : "with full privileges, if this was not";
}

/* How frames are spelled, in every output. The text is not yet made safe for any of them. */
#pragma once

#include "format/base/buf.h"
#include "format/profile/profile.h"

#define KERNEL_SUFFIX "_[k]"

/* "parse", "schedule_[k]", "Parser.feed (parser.py)"; with a title, "put(int)" or "flush (a.c)" */
void add_function_name(struct buf *out, const struct profile *profile,
                       const struct profile_function *function);

/* As it would read if it had no namesakes. */
void add_untitled_name(struct buf *out, const struct profile *profile,
                       const struct profile_function *function);

enum name_style {
    NAME_WITH_LINE = 1 << 0, /* ending in " (file.c:12)", if that is known */
    NAME_BESIDE_MODULE = 1 << 1,
};

void add_frame_name(struct buf *out, const struct profile *profile, struct profile_frame frame,
                    unsigned style);

/* "libc.so.6", or "" for module 0. */
const char *module_name(const struct profile *profile, uint32_t module);

/* The way back, for names from other files: a function of the kind that its spelling suggests. */
struct profile_function function_from_name(struct profile *profile, const char *name);

/* "worker (tid 12)", or "all" where threads are not known. For the caller to free. */
char *thread_title(const struct profile *profile, const struct profile_thread *thread);

/*
 * The profiles of recordings that have been read before. One is used only if the recording, sprof
 * itself, the options and every file that was looked for are unchanged.
 */
#pragma once

#include "format/base/input.h"
#include "report/resolve/resolver.h"
#include "symbol/find/file_trail.h"

struct profile_cache {
    struct buf key; /* empty if this recording is not to be cached */
    struct file_trail trail;
};

/* From now on, the options' search leaves its trail here. */
void profile_cache_init(struct profile_cache *cache, const struct input *recording,
                        const struct profile *empty, struct resolver_options *options);
void profile_cache_deinit(struct profile_cache *cache);

/* `profile` must be empty, and stays so if there is none. */
bool profile_cache_fetch(const struct profile_cache *cache, struct profile *profile);

/* A failure is silent: it only makes the next report slower. */
void profile_cache_keep(const struct profile_cache *cache, const struct profile *profile);

/* sprof's own folder under XDG_CACHE_HOME. Everything in it can be deleted at any time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * The path of the folder `name` inside it, for the caller to free; with `create`, made if need be.
 * NULL if there is none that belongs to this user alone: what others can write is not trusted.
 */
char *cache_directory(const char *name, bool create);

/* In bytes, from an environment variable in MiB. */
uint64_t cache_size_setting(const char *variable, uint64_t default_mib);

/*
 * Removes the least recently used files until `size` more fit. False if the disk is nearly full.
 * `allowance` starts at 0, and is how much this caller may add before the folder is listed again.
 */
bool cache_make_room(const char *directory, uint64_t cap, uint64_t size, uint64_t *allowance);

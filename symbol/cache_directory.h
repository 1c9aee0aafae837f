/* sprof's own folder under XDG_CACHE_HOME. Everything in it can be deleted at any time. */
#pragma once

#include <stdbool.h>

/*
 * The path of the folder `name` inside it, for the caller to free; with `create`, made if need be.
 * NULL if there is none that belongs to this user alone: what others can write is not trusted.
 */
char *cache_directory(const char *name, bool create);

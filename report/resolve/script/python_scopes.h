/* Qualifies the names of Python 3.9 and 3.10, whose code does not know them, from its source. */
#pragma once

#include <stdint.h>

struct python_scopes;

/* A file that cannot be read, or has changed since that Unix time, has no scopes. */
struct python_scopes *python_scopes_read(const char *path, uint64_t recorded);
struct python_scopes *python_scopes_parse(const char *text);
void python_scopes_destroy(struct python_scopes *scopes);

/* "Parser.feed", or the bare name unless the source defines it there. For the caller to free. */
char *python_scopes_qualify(const struct python_scopes *scopes, const char *name,
                            uint32_t first_line);

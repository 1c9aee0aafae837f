/* The symbols of the D language. */
#pragma once

#include <stdbool.h>

#include "format/base/buf.h"

/* Appends the qualified name without parameter lists. False if it is not a symbol of D. */
bool demangle_d(const char *symbol, struct buf *out);

/* With them, for the caller to free; or NULL. */
char *demangle_d_whole(const char *symbol);

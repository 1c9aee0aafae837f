/* Optional libraries are loaded when they are first needed, since most runs need none of them. */
#pragma once

#include <dlfcn.h>

/* Points `function` at the symbol of that name. Is NULL if the library has none. */
#define LIBRARY_BIND(library, function, name)                                                      \
    ((function) = (__typeof__(function))dlsym(library, name))

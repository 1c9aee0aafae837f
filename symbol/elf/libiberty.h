/* libiberty's demanglers, wherever the distribution has put their header. */
#pragma once

#include "config.h"

/* Keeps libiberty from declaring its own basename. */
#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

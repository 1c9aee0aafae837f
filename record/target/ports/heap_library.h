/* Where the library that --heap preloads is. */
#pragma once

#include "format/base/error.h"

#define HEAP_LIBRARY "libsprof-heap.so"

/* For the caller to free. A standalone sprof first writes its own copy out. */
MUST_CHECK struct error *heap_library_find(char **path);

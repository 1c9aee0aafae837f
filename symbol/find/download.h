/* Files from the debuginfod servers that DEBUGINFOD_URLS names. */
#pragma once

#include "format/event/build_id.h"
#include "symbol/find/search.h"

enum download_kind {
    DOWNLOAD_BINARY,
    DOWNLOAD_DEBUG_FILE,
};

/* The path of a local copy, for the caller to free, or NULL. A NULL `status` forbids it. */
char *download(enum download_kind kind, const struct build_id *id, struct download_status *status);

/* Why DEBUGINFOD_URLS cannot be honoured, or NULL. */
const char *download_obstacle(void);

bool download_has_servers(void);

/* What `sprof serve` answers, and to whom. */
#pragma once

#include "cli/live/history.h"
#include "report/net/http_server.h"

#define PPROF_ROUTE "debug/pprof/profile"
#define HEAP_ROUTE "debug/pprof/heap"
#define FIREFOX_ROUTE "profile.json"

struct routes {
    struct http_handler handler;
    char *prefix;           /* "/TOKEN/", or "/" */
    text_vec allowed_hosts; /* beside localhost and plain addresses */
    bool with_lines;
    /* One of the two. */
    const struct profile *profile;
    struct history *history;
};

/* `token` is NULL for a random one. It sets the first two members. */
MUST_CHECK struct error *routes_init(struct routes *routes, const char *token);
void routes_deinit(struct routes *routes);

/* A small server over libmicrohttpd, with a thread for each connection. It serves no files. */
#pragma once

#include "format/base/buf.h"
#include "format/base/error.h"

#define MAX_HTTP_CONNECTIONS 32

struct http_query {
    const char *method, *path;
    const char *host;    /* the header; "" if there is none */
    const char *seconds; /* the argument of that name, or NULL */
    int socket;
};

struct http_answer {
    unsigned status;
    struct buf body;
    const char *const *headers; /* names and values in turn, then NULL */
};

/* Embed this in the implementation. It is called on many threads, and may take its time. */
struct http_handler {
    void (*answer)(struct http_handler *handler, const struct http_query *query,
                   struct http_answer *answer);
};

struct http_server;

/*
 * `address` is "HOST:PORT", "HOST", ":PORT" or "PORT", and the host defaults to loopback. No thread
 * is started yet.
 */
MUST_CHECK struct error *http_server_listen(const char *address, struct http_server **server);

/* "127.0.0.1:8080", with the port that was chosen. */
const char *http_server_address(const struct http_server *server);

MUST_CHECK struct error *http_server_start(struct http_server *server,
                                           struct http_handler *handler);

/* Lets the answers that are under way be sent, which the handler must no longer hold up. */
void http_server_destroy(struct http_server *server);

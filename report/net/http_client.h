/* Posting through libcurl, which is loaded only now: it brings in dozens of other libraries. */
#pragma once

#include "format/base/buf.h"
#include "format/base/error.h"

/* All but the URL may be NULL. Proxies are taken from the environment. */
struct http_request {
    const char *url;
    const char *ca_file;
    const char *basic_auth; /* user:password */
    const text_vec *headers;
    const struct buf *body;
    uint64_t timeout;
    const uint64_t *deadline; /* atomic: another thread may bring it forward */
};

struct http_reply {
    long status;
    uint64_t retry_after;
    struct buf body; /* its start */
};

struct http_client;

/* Call it before there are other threads. */
MUST_CHECK struct error *http_client_create(struct http_client **client);
void http_client_destroy(struct http_client *client);

/* Fails if no reply came. Whatever happens, the caller frees the reply's body. */
MUST_CHECK struct error *http_post(struct http_client *client, const struct http_request *request,
                                   struct http_reply *reply);

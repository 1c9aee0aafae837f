#include "report/net/http_client.h"

#include "config.h"

#ifdef HAVE_CURL

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "format/base/clock.h"
#include "format/base/library.h"

#define MAX_REPLY_KEPT (4 * KIB)

struct http_client {
    __typeof__(curl_easy_init) *easy_init;
    __typeof__(curl_easy_cleanup) *easy_cleanup;
    __typeof__(curl_easy_setopt) *easy_setopt;
    __typeof__(curl_easy_perform) *easy_perform;
    __typeof__(curl_easy_getinfo) *easy_getinfo;
    __typeof__(curl_easy_strerror) *easy_strerror;
    CURL *handle;
    char reason[CURL_ERROR_SIZE];
};

struct error *http_client_create(struct http_client **client)
{
    AUTO_FREE struct http_client *curl = NEW(struct http_client);
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    library = library ? library : dlopen("libcurl-gnutls.so.4", RTLD_NOW);
#define BIND(name) LIBRARY_BIND(library, curl->name, "curl_" #name)
    if (!library || !BIND(easy_init) || !BIND(easy_cleanup) || !BIND(easy_setopt) ||
        !BIND(easy_perform) || !BIND(easy_getinfo) || !BIND(easy_strerror))
        return error_new("pushing needs libcurl, which is not installed");
    curl->handle = curl->easy_init();
    if (!curl->handle)
        return error_new("libcurl could not start");
    *client = TAKE(curl);
    return NULL;
}

void http_client_destroy(struct http_client *client)
{
    if (client)
        client->easy_cleanup(client->handle);
    free(client);
}

static size_t keep_reply(const char *bytes, size_t size, size_t count, void *context)
{
    struct buf *body = context;
    buf_add(body, bytes, MIN(size * count, MAX_REPLY_KEPT - body->size));
    return size * count;
}

static int is_overdue(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                      curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    const struct http_request *request = context;
    return request->deadline && clock_now() > __atomic_load_n(request->deadline, __ATOMIC_RELAXED);
}

struct error *http_post(struct http_client *client, const struct http_request *request,
                        struct http_reply *reply)
{
    const size_t count = request->headers->count;
    AUTO_FREE struct curl_slist *headers = NEW_ARRAY(struct curl_slist, count);
    for (size_t i = 0; i < count; i++)
        headers[i] = (struct curl_slist){(char *)request->headers->items[i],
                                         i + 1 < count ? &headers[i + 1] : NULL};
    *reply = (struct http_reply){0};
    client->reason[0] = '\0';
#define SET(option, value) client->easy_setopt(client->handle, CURLOPT_##option, value)
    SET(URL, request->url);
    SET(NOSIGNAL, 1L);
    SET(USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
    SET(HTTPHEADER, count ? headers : NULL);
    SET(USERPWD, request->basic_auth);
    if (request->ca_file)
        SET(CAINFO, request->ca_file);
    SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body->size);
    SET(POSTFIELDS, request->body->bytes);
    SET(TIMEOUT_MS, (long)MAX(request->timeout / MILLISECOND, UINT64_C(1)));
    SET(WRITEFUNCTION, keep_reply);
    SET(WRITEDATA, &reply->body);
    SET(XFERINFOFUNCTION, is_overdue);
    SET(XFERINFODATA, request);
    SET(NOPROGRESS, 0L);
    SET(ERRORBUFFER, client->reason);
    const CURLcode code = client->easy_perform(client->handle);
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return error_new("no answer in time");
    if (code)
        return error_new("%s", client->reason[0] ? client->reason : client->easy_strerror(code));
    curl_off_t seconds = 0;
    client->easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &reply->status);
    client->easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &seconds);
    reply->retry_after = (uint64_t)CLAMP(seconds, 0, INT32_MAX) * SECOND;
    return NULL;
}

#else

struct error *http_client_create(struct http_client **client __attribute__((unused)))
{
    return error_new("pushing needs libcurl, which this sprof was built without");
}

void http_client_destroy(struct http_client *client __attribute__((unused)))
{
}

struct error *http_post(struct http_client *client, const struct http_request *request,
                        struct http_reply *reply)
{
    (void)request;
    *reply = (struct http_reply){0};
    return http_client_create(&client);
}

#endif

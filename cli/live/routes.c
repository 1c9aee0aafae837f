#include "cli/live/routes.h"

#include <arpa/inet.h>
#include <errno.h>
#include <sys/random.h>

#include "cli/show/export.h"
#include "format/base/clock.h"
#include "format/profile/heap.h"
#include "report/query/merge.h"

#define DEFAULT_SECONDS 30
#define MAX_SECONDS 300
#define TOKEN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

/* `go tool pprof` shows the message of an error only if it has both of these. */
static const char *const error_headers[] = {"Content-Type", "text/plain; charset=utf-8",
                                            "X-Go-Pprof", "1", NULL};

static const struct route {
    const char *path;
    enum export_format format;
    bool is_of_heap;
    const char *headers[7];
} all_routes[] = {
    {"",
     EXPORT_HTML,
     false,
     {"Content-Type", "text/html; charset=utf-8", "X-Frame-Options", "DENY", "Referrer-Policy",
      "no-referrer"}},
    {FIREFOX_ROUTE,
     EXPORT_FIREFOX,
     false,
     {"Content-Type", "application/json", "Access-Control-Allow-Origin",
      "https://profiler.firefox.com"}},
    {PPROF_ROUTE,
     EXPORT_PPROF,
     false,
     {"Content-Type", "application/octet-stream", "Content-Disposition",
      "attachment; filename=\"profile\""}},
    {HEAP_ROUTE,
     EXPORT_PPROF,
     true,
     {"Content-Type", "application/octet-stream", "Content-Disposition",
      "attachment; filename=\"heap\""}},
};

static void refuse(struct http_answer *answer, unsigned status, const char *reason)
{
    *answer = (struct http_answer){.status = status, .headers = error_headers};
    buf_printf(&answer->body, "%s\n", reason);
}

/* A page can have a name of its own resolve to this machine, but cannot pose as an address. */
static bool is_allowed_host(const struct routes *routes, const char *header)
{
    const bool in_brackets = header[0] == '[';
    AUTO_FREE char *host =
        xstrndup(header + in_brackets, strcspn(header + in_brackets, in_brackets ? "]" : ":"));
    struct in6_addr address;
    bool is_allowed = inet_pton(in_brackets ? AF_INET6 : AF_INET, host, &address) == 1 ||
                      strcasecmp(host, "localhost") == 0;
    VEC_FOR (allowed, &routes->allowed_hosts)
        is_allowed |= strcasecmp(host, *allowed) == 0;
    return is_allowed;
}

/* Takes as long wherever the first difference is. */
static const char *after_prefix(const struct routes *routes, const char *path)
{
    const size_t length = strlen(routes->prefix) - 1; /* its last slash may be left off */
    if (strlen(path) < length || (path[length] && path[length] != '/'))
        return NULL;
    unsigned difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned)(path[i] ^ routes->prefix[i]);
    return difference ? NULL : path + length + (path[length] == '/');
}

static const struct route *find_route(const char *path)
{
    for (size_t i = 0; path && i < ARRAY_SIZE(all_routes); i++)
        if (strcmp(path, all_routes[i].path) == 0)
            return &all_routes[i];
    return NULL;
}

/* As in Go, what is no positive number means the default. */
static uint64_t seconds_in(const char *text)
{
    char *end = NULL;
    const long long seconds = text ? strtoll(text, &end, 10) : 0;
    return seconds > 0 && !*end ? (uint64_t)seconds : DEFAULT_SECONDS;
}

static void answer_route(const struct routes *routes, const struct route *route,
                         const struct http_query *query, struct http_answer *answer)
{
    AUTO_PROFILE struct profile profile;
    const struct needs needs = export_needs(route->format);
    profile_init(&profile, needs.times);
    profile.times_waits = needs.answer_lines;
    if (routes->profile)
        error_destroy(profile_merge(&profile, routes->profile, &(struct selection){0}));
    else if (route->format == EXPORT_PPROF && !route->is_of_heap)
        history_collect(routes->history, seconds_in(query->seconds) * SECOND, query->socket,
                        &profile);
    else
        history_merge(routes->history, &profile);
    if (!profile.value_count) {
        refuse(answer, 503, "there are no samples: sampling has only just begun, or has ended");
        return;
    }
    if (route->is_of_heap && !profile_has_heap(&profile)) {
        refuse(answer, 404, "there is no profile of the heap: that takes --heap, and a command");
        return;
    }
    if (route->is_of_heap)
        profile_keep_heap_as_go(&profile);
    else if (route->format == EXPORT_PPROF)
        profile_drop_heap(&profile);
    struct output out = {.fd = OUTPUT_IN_MEMORY};
    CLEANUP(answer_lines_deinit) struct answer_lines answers = {0};
    if (needs.answer_lines)
        answer_lines_init(&answers, &profile, profile.default_value, &(struct selection){0});
    export_write(&(struct export_settings){.format = route->format, .answers = &answers}, &profile,
                 routes->with_lines, &out);
    *answer = (struct http_answer){200, out.buf, route->headers};
}

static void answer_query(struct http_handler *handler, const struct http_query *query,
                         struct http_answer *answer)
{
    const struct routes *routes = CONTAINER_OF(handler, struct routes, handler);
    const struct route *route = find_route(after_prefix(routes, query->path));
    if (!is_allowed_host(routes, query->host))
        refuse(answer, 403, "this name is not one of the server's; add it with --allow-host");
    else if (!route)
        refuse(answer, 404, "not found; use an address that sprof printed");
    else if (strcmp(query->method, "GET") != 0 && strcmp(query->method, "HEAD") != 0)
        refuse(answer, 405, "only GET is allowed");
    else if (route->format == EXPORT_PPROF && seconds_in(query->seconds) > MAX_SECONDS)
        refuse(answer, 400, "seconds may be at most 300");
    else
        answer_route(routes, route, query, answer);
}

struct error *routes_init(struct routes *routes, const char *token)
{
    char random[25] = {0};
    if (!token && getrandom(random, sizeof random - 1, 0) != sizeof random - 1)
        return error_os(errno, "cannot make a token");
    for (size_t i = 0; i + 1 < sizeof random; i++)
        random[i] = "abcdefghijklmnopqrstuvwxyz234567"[(uint8_t)random[i] % 32];
    token = token ? token : random;
    if (token[strspn(token, TOKEN_CHARACTERS)])
        return error_new("a token may hold only letters, digits, - and _");
    routes->handler.answer = answer_query;
    routes->prefix = xasprintf(*token ? "/%s/" : "/%s", token);
    return NULL;
}

void routes_deinit(struct routes *routes)
{
    free(routes->prefix);
    VEC_FREE(&routes->allowed_hosts);
}

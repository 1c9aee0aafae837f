#include "report/net/http_server.h"

#include "config.h"

#ifdef HAVE_MICROHTTPD

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/library.h"

#define DEFAULT_PORT "6070"
#define IDLE_SECONDS 20U
#define LONGEST_FAREWELL (2 * SECOND)

struct http_server {
    __typeof__(MHD_start_daemon) *start_daemon;
    __typeof__(MHD_stop_daemon) *stop_daemon;
    __typeof__(MHD_lookup_connection_value) *lookup_connection_value;
    __typeof__(MHD_get_connection_info) *get_connection_info;
    __typeof__(MHD_create_response_from_buffer) *create_response_from_buffer;
    __typeof__(MHD_add_response_header) *add_response_header;
    __typeof__(MHD_queue_response) *queue_response;
    __typeof__(MHD_destroy_response) *destroy_response;

    int socket;
    char *address;
    struct MHD_Daemon *daemon;
    struct http_handler *handler;
    unsigned under_way; /* atomic */
};

static bool load_library(struct http_server *server)
{
    void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
#define BIND(name) LIBRARY_BIND(library, server->name, "MHD_" #name)
    return library && BIND(start_daemon) && BIND(stop_daemon) && BIND(lookup_connection_value) &&
           BIND(get_connection_info) && BIND(create_response_from_buffer) &&
           BIND(add_response_header) && BIND(queue_response) && BIND(destroy_response);
}

static struct error *resolve(const char *address, struct addrinfo **found)
{
    const char *colon = strrchr(address, ':');
    const bool is_port = !address[strspn(address, "0123456789")];
    const bool has_port = colon && !strchr(colon, ']');
    const char *port = is_port ? address : has_port ? colon + 1 : DEFAULT_PORT;
    const size_t length = is_port ? 0 : has_port ? (size_t)(colon - address) : strlen(address);
    const bool in_brackets = length >= 2 && address[0] == '[';
    AUTO_FREE char *host = xstrndup(address + in_brackets, length - (in_brackets ? 2 : 0));
    if (*port && (port[strspn(port, "0123456789")] || strtoul(port, NULL, 10) > UINT16_MAX))
        return error_new("cannot listen on %s: the port is not a number up to 65535", address);
    const int code = getaddrinfo(*host ? host : "127.0.0.1", *port ? port : DEFAULT_PORT,
                                 &(struct addrinfo){.ai_socktype = SOCK_STREAM}, found);
    return code ? error_new("cannot listen on %s: %s", address, gai_strerror(code)) : NULL;
}

static char *name_of(int socket)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    if (getsockname(socket, (struct sockaddr *)&bound, &size) == 0)
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    return xasprintf(bound.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

struct error *http_server_listen(const char *address, struct http_server **server)
{
    AUTO_FREE struct http_server *created = NEW(struct http_server);
    if (!load_library(created))
        return error_new("serving needs libmicrohttpd, which is not installed");
    struct addrinfo *found = NULL;
    TRY(resolve(address, &found));
    AUTO_CLOSE int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const bool listens =
        fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0;
    const int code = errno;
    freeaddrinfo(found);
    if (!listens)
        return error_os(code, "cannot listen on %s", address);
    created->address = name_of(fd);
    created->socket = fd_take(&fd);
    *server = TAKE(created);
    return NULL;
}

const char *http_server_address(const struct http_server *server)
{
    return server->address;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **request_state)
{
    (void)version, (void)upload;
    struct http_server *server = context;
    *upload_size = 0;
    *request_state = server;
    __atomic_add_fetch(&server->under_way, 1, __ATOMIC_RELAXED);
    const char *host = server->lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    const struct http_query query = {
        method, path, host ? host : "",
        server->lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "seconds"),
        server->get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd};
    struct http_answer answer = {0};
    server->handler->answer(server->handler, &query, &answer);
    const size_t size = answer.body.size;
    struct MHD_Response *response = server->create_response_from_buffer(
        size, buf_take_text(&answer.body), MHD_RESPMEM_MUST_FREE);
    if (!response)
        out_of_memory();
    for (const char *const *header = answer.headers; *header; header += 2)
        server->add_response_header(response, header[0], header[1]);
    server->add_response_header(response, "X-Content-Type-Options", "nosniff");
    server->add_response_header(response, "Cache-Control", "no-store");
    const enum MHD_Result result = server->queue_response(connection, answer.status, response);
    server->destroy_response(response);
    return result;
}

static void on_completion(void *context, struct MHD_Connection *connection, void **request_state,
                          enum MHD_RequestTerminationCode reason)
{
    (void)connection, (void)reason;
    struct http_server *server = context;
    if (TAKE(*request_state))
        __atomic_sub_fetch(&server->under_way, 1, __ATOMIC_RELAXED);
}

struct error *http_server_start(struct http_server *server, struct http_handler *handler)
{
    /* Its threads are to get no signals. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    server->handler = handler;
    server->daemon = server->start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        on_request, server, MHD_OPTION_LISTEN_SOCKET, server->socket, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MAX_HTTP_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_NOTIFY_COMPLETED, on_completion, server, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!server->daemon)
        return error_new("cannot start the server's thread");
    server->socket = -1;
    return NULL;
}

void http_server_destroy(struct http_server *server)
{
    if (!server)
        return;
    const struct timespec step = clock_timespec(5 * MILLISECOND);
    for (const uint64_t limit = clock_now() + LONGEST_FAREWELL;
         __atomic_load_n(&server->under_way, __ATOMIC_RELAXED) && clock_now() < limit;)
        nanosleep(&step, NULL);
    if (server->daemon)
        server->stop_daemon(server->daemon);
    fd_close(&server->socket);
    free(server->address);
    free(server);
}

#else

struct error *http_server_listen(const char *address, struct http_server **server)
{
    (void)address, (void)server;
    return error_new("serving needs libmicrohttpd, which this sprof was built without");
}

const char *http_server_address(const struct http_server *server __attribute__((unused)))
{
    return "";
}

struct error *http_server_start(struct http_server *server,
                                struct http_handler *handler __attribute__((unused)))
{
    return http_server_listen("", &server);
}

void http_server_destroy(struct http_server *server __attribute__((unused)))
{
}

#endif

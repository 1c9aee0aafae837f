#include "record/target/ports/heap_port.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "format/base/file.h"
#include "record/target/ports/heap_library.h"

static struct error *fill_randomly(char *text, size_t size)
{
    if (getrandom(text, size, 0) != (ssize_t)size)
        return error_os(errno, "cannot make a token");
    for (size_t i = 0; i < size; i++)
        text[i] = (char)('a' + (text[i] & 15));
    return NULL;
}

struct error *heap_port_open(struct heap_port *port, uint64_t interval)
{
    AUTO_FREE char *library = NULL;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *name = address.sun_path + 1;
    TRY(heap_library_find(&library));
    TRY(fill_randomly(name, HEAP_NAME_SIZE));
    TRY(fill_randomly(port->token, HEAP_TOKEN_SIZE));
    port->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + HEAP_NAME_SIZE;
    if (port->fd < 0 || bind(port->fd, (const struct sockaddr *)&address, size) ||
        listen(port->fd, SOMAXCONN))
        return error_os(errno, "cannot make a socket for --heap");
    const char *others = getenv("LD_PRELOAD");
    port->environment[0] =
        xasprintf("LD_PRELOAD=%s%s%s", library, others ? ":" : "", others ? others : "");
    port->environment[1] =
        xasprintf(HEAP_VARIABLE "=%s%.*s%" PRIu64, name, HEAP_TOKEN_SIZE, port->token, interval);
    return NULL;
}

void heap_port_close(struct heap_port *port)
{
    fd_close(&port->fd);
    for (size_t i = 0; i < ARRAY_SIZE(port->environment); i++)
        free(TAKE(port->environment[i]));
}

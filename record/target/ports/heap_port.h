/* Where the processes of a command report in with their channels, and how they learn of it. */
#pragma once

#include "format/base/error.h"
#include "heap/protocol.h"

struct heap_port {
    int fd; /* a listening socket, or -1 */
    char token[HEAP_TOKEN_SIZE];
    char *environment[3]; /* for the command; it ends in NULL */
};

/* Call heap_port_close even on failure. */
MUST_CHECK struct error *heap_port_open(struct heap_port *port, uint64_t interval);
void heap_port_close(struct heap_port *port);

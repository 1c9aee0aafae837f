/* The recorder's end of sprof_pause and sprof_resume: see client/protocol.h. */
#pragma once

#include <stdbool.h>

#include "client/protocol.h"

#define MAX_REGION_LISTENERS 8

/* A zeroed one is closed. */
struct region_port {
    size_t count;
    int listeners[MAX_REGION_LISTENERS];

    /* Private. */
    uint32_t pids[MAX_REGION_LISTENERS];
    struct region_ring *ring; /* NULL until a program asks */
    int ring_fd;
    uint64_t tail, stuck_since;
};

/* Of two recorders of one process, only the first is told of its pauses. */
void region_port_listen(struct region_port *port, uint32_t pid);
void region_port_close(struct region_port *port);

/* A connection from that listener's process or a descendant, or -1. It must then be answered. */
int region_port_accept(struct region_port *port, size_t listener);
void region_port_answer(struct region_port *port, int connection);

struct region_mark {
    uint64_t time;
    bool pauses;
    bool follows_loss;
};

/* False once there are no more for now. Call it until then every 50 ms or so. */
bool region_port_next(struct region_port *port, uint64_t now, struct region_mark *mark);

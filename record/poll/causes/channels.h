/* Pipes and sockets: their addresses, and which watched process has the other end. */
#pragma once

#include <limits.h>

#include "format/base/buf.h"
#include "format/base/idmap.h"

struct open_file {
    enum {
        OPEN_OTHER,
        OPEN_PIPE,
        OPEN_SOCKET,
        OPEN_PATH,
    } kind;
    uint64_t inode; /* of a pipe or a socket */
    char name[PATH_MAX];
};

struct open_file open_file_of(uint32_t tid, uint32_t fd);

struct channel_end {
    uint32_t pid, tid;
    uint64_t inode;
};

struct socket_facts {
    char address[128]; /* the peer's, or its own if it listens; empty if that is not known yet */
    bool listens;
    uint64_t peer_inode;
    uint32_t peer_pid;
};

/* Zero it to begin. What it has looked up is forgotten now and then. */
struct channels {
    struct idmap holders; /* by inode and direction: a pid, or that there are several */
    struct idmap sockets; /* by inode */
    uint64_t next_holder_scan, holders_scanned_at, scanning_time;
    uint64_t next_table_reading, forgets_at;
};

void channels_deinit(struct channels *channels);

/* `threads` are those that are watched. A peer is 0 unless just one other process has that end. */
uint32_t channels_pipe_peer(struct channels *channels, const struct idmap *threads,
                            struct channel_end end, bool reads);
struct socket_facts channels_socket(struct channels *channels, const struct idmap *threads,
                                    struct channel_end end);

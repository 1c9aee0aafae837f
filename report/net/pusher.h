/* Sends profiles to Pyroscope on a thread of its own, from a bounded queue, and tries again. */
#pragma once

#include "report/net/pyroscope.h"

/* One of the two, or neither. A file is read for each push, so that it can be replaced. */
struct secret {
    const char *path;
    char *text;
};

struct pusher_options {
    const char *url;
    const char *tenant, *ca_file; /* may be NULL */
    struct secret bearer, basic_auth;
    struct pyroscope_labels labels;
    uint64_t timeout;
    /* Gets what the user should know, on any thread. It never holds a credential. */
    void (*tell)(const char *message);
};

struct pusher;

/* The options must outlive it. Its thread starts with the first profile. */
MUST_CHECK struct error *pusher_create(const struct pusher_options *options,
                                       struct pusher **pusher);

/* Never waits for the network. */
void pusher_add(struct pusher *pusher, const struct profile *window, const text_vec *comments);

/* In sampling periods. */
struct push_counts {
    uint64_t delivered, refused, dropped;
};

/* Goes on for at most the timeout, drops the rest, and destroys the pusher. */
struct push_counts pusher_finish(struct pusher *pusher);

/* A FIFO through which a program or a script steers its recording, a line at a time. */
#pragma once

#include "format/base/error.h"

enum control_command {
    CONTROL_UNKNOWN,
    CONTROL_PAUSE,
    CONTROL_RESUME,
    CONTROL_STOP,
};

struct control {
    int fd; /* -1 when closed */
    const char *path;
    bool created;
    char line[64];
    size_t length;
};

/* Makes the FIFO if there is none; closing then removes it. `path` is borrowed. */
MUST_CHECK struct error *control_open(struct control *control, const char *path);
void control_close(struct control *control);

/* The next whole line that has been written, or NULL. Does not block. */
const char *control_next(struct control *control, enum control_command *command);

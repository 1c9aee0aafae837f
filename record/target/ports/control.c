#include "record/target/ports/control.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "format/base/file.h"
#include "format/base/shared_path.h"

struct error *control_open(struct control *control, const char *path)
{
    *control = (struct control){.fd = -1, .path = path};
    TRY(error_context(shared_path_check(path), "cannot open %s", path));
    control->created = mkfifo(path, 0600) == 0;
    if (!control->created && errno != EEXIST)
        return error_os(errno, "cannot make the FIFO %s", path);
    AUTO_CLOSE int found = -1;
    TRY(error_context(shared_path_open(path, &found), "cannot open %s", path));
    struct stat status;
    if (fstat(found, &status) || !S_ISFIFO(status.st_mode))
        return error_new("%s exists and is not a FIFO: give --control a FIFO, or a new name", path);
    /* Being a writer too, we see no end of file between the others. */
    control->fd = shared_path_reopen(found, O_RDWR | O_NONBLOCK);
    return control->fd < 0 ? error_os(errno, "cannot open %s", path) : NULL;
}

void control_close(struct control *control)
{
    if (control->created)
        unlink(control->path);
    control->created = false;
    fd_close(&control->fd);
}

static enum control_command command_named(const char *line)
{
    /* "disable" and "enable" are perf's words. */
    if (strcasecmp(line, "pause") == 0 || strcasecmp(line, "disable") == 0)
        return CONTROL_PAUSE;
    if (strcasecmp(line, "resume") == 0 || strcasecmp(line, "enable") == 0)
        return CONTROL_RESUME;
    return strcasecmp(line, "stop") == 0 ? CONTROL_STOP : CONTROL_UNKNOWN;
}

const char *control_next(struct control *control, enum control_command *command)
{
    for (char byte; read(control->fd, &byte, 1) == 1;) {
        if (byte == '\n' && control->length) {
            control->line[control->length] = '\0';
            control->length = 0;
            *command = command_named(control->line);
            return control->line;
        }
        if (byte && !isspace((unsigned char)byte) && control->length < sizeof control->line - 1)
            control->line[control->length++] = byte;
    }
    return NULL;
}

#include "cli/output/messages.h"

#include <unistd.h>

#include "format/base/file.h"
#include "format/base/text.h"

void say(const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    AUTO_BUF struct buf line = {0};
    buf_add_text(&line, "sprof: ");
    text_add_printable(&line, text);
    buf_add_byte(&line, '\n');
    fd_write_all(STDERR_FILENO, line.bytes, line.size);
}

int fail(struct error *error, int status)
{
    if (!error)
        return 0;
    say("%s", error->message);
    error_destroy(error);
    return status;
}

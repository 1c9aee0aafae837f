#include "format/base/output.h"

#include "format/base/file.h"

static void flush(struct output *output)
{
    if (!output->write_error)
        output->write_error = fd_write_all(output->fd, output->buf.bytes, output->buf.size);
    output->buf.size = 0;
}

void output_spill(struct output *output)
{
    if (output->buf.size >= 64 * KIB && output->fd != OUTPUT_IN_MEMORY)
        flush(output);
}

int output_finish(struct output *output)
{
    flush(output);
    buf_deinit(&output->buf);
    return output->write_error;
}

#include "format/base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "format/base/file.h"

struct error *input_open(struct input *input, const char *path)
{
    *input = (struct input){0};
    input->fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                       : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status)) {
        fd_close(&input->fd);
        return error_os(errno, "cannot open %s", path);
    }
    if (S_ISDIR(status.st_mode)) {
        fd_close(&input->fd);
        return error_os(EISDIR, "cannot read %s", path);
    }
    input->size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    return NULL;
}

void input_close(struct input *input)
{
    fd_close(&input->fd);
    buf_deinit(&input->buffer);
}

static void fill(struct input *input, size_t size)
{
    struct buf *buffer = &input->buffer;
    buf_room(buffer, 1);
    buffer->size -= input->buffer_start;
    memmove(buffer->bytes, buffer->bytes + input->buffer_start, buffer->size);
    input->buffer_start = 0;
    /* The buffer grows with what arrives, not with what a file claims to hold. */
    while (buffer->size < size && !input->read_error) {
        const size_t step = 256 * KIB;
        const ssize_t got = read(input->fd, buf_room(buffer, step), step);
        if (got == 0)
            break;
        if (got > 0)
            buffer->size += (size_t)got;
        else if (errno != EINTR)
            input->read_error = errno;
    }
}

struct cursor input_peek(struct input *input, size_t size)
{
    if (!input->buffer.bytes || input->buffer.size - input->buffer_start < size)
        fill(input, size);
    const size_t available = input->buffer.size - input->buffer_start;
    return cursor_over(input->buffer.bytes + input->buffer_start, MIN(size, available));
}

void input_skip(struct input *input, size_t size)
{
    input->buffer_start += size;
    input->position += size;
}

bool input_reopen(const struct input *input, struct input *again)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", input->fd);
    *again = (struct input){.fd = input->size ? open(path, O_RDONLY | O_CLOEXEC) : -1,
                            .size = input->size};
    return again->fd >= 0;
}

#include "format/base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "format/base/file.h"

#define STEP (256 * KIB)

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
        const ssize_t got = read(input->fd, buf_room(buffer, STEP), STEP);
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
    __atomic_store_n(&input->position, input->position + size, __ATOMIC_RELAXED);
}

uint64_t input_discard(struct input *input, uint64_t size)
{
    uint64_t done = 0;
    for (size_t part; done < size && (part = input_peek(input, MIN(size - done, STEP)).left);
         done += part)
        input_skip(input, part);
    return done;
}

static int open_temporary(void)
{
    const char *directory = getenv("TMPDIR");
    const int fd = open(directory ? directory : "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return fd >= 0 ? fd : memfd_create("sprof", MFD_CLOEXEC);
}

/* `code` is the errno value of a failure to write the copy, or 0. */
static struct error *switch_to_copy(struct input *input, int *copy, int code)
{
    if (input->read_error)
        return error_os(input->read_error, "cannot read the file");
    const off_t size = code ? -1 : lseek(*copy, 0, SEEK_CUR);
    if (size < 0 || lseek(*copy, 0, SEEK_SET))
        return error_os(code ? code : errno, "cannot make a temporary copy in $TMPDIR");
    input_close(input);
    *input = (struct input){.fd = fd_take(copy), .size = (uint64_t)size};
    return NULL;
}

struct error *input_spool(struct input *input)
{
    if (input->size)
        return NULL;
    AUTO_CLOSE int copy = open_temporary();
    int code = copy < 0 ? errno : 0;
    for (struct cursor part; !code && (part = input_peek(input, STEP)).left;
         input_skip(input, part.left))
        code = fd_write_all(copy, part.at, part.left);
    return switch_to_copy(input, &copy, code);
}

static void end_inflating(z_stream *stream)
{
    inflateEnd(stream);
}

bool input_is_gzipped(struct input *input)
{
    struct cursor start = input_peek(input, 2);
    return cursor_u16(&start) == 0x8b1f;
}

/* Tapes and block devices pad a file with zeros. */
static void skip_zeros(struct input *input)
{
    for (struct cursor next; (next = input_peek(input, 1)).left && !next.at[0];)
        input_skip(input, 1);
}

/* Whoever asks when the data was written is not to be told "just now". 0 stands for unknown. */
static void copy_time(const struct input *input, int copy)
{
    struct stat status;
    if (!input->size || fstat(input->fd, &status))
        status.st_mtim = (struct timespec){0};
    futimens(copy, (const struct timespec[]){status.st_mtim, status.st_mtim});
}

struct error *input_gunzip(struct input *input, uint64_t limit)
{
    AUTO_CLOSE int copy = open_temporary();
    AUTO_FREE uint8_t *inflated = xmalloc(STEP);
    CLEANUP(end_inflating) z_stream stream = {0};
    if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK)
        out_of_memory();
    int code = copy < 0 ? errno : 0, status = Z_OK;
    for (uint64_t total = 0; !code && status == Z_OK;) {
        const struct cursor part = input_peek(input, STEP);
        stream.next_in = part.at;
        stream.avail_in = (uInt)part.left;
        stream.next_out = inflated;
        stream.avail_out = (uInt)STEP;
        status = inflate(&stream, Z_NO_FLUSH);
        if ((total += STEP - stream.avail_out) > limit)
            return error_new("it holds more than %zu MiB once decompressed", (size_t)(limit / MIB));
        input_skip(input, part.left - stream.avail_in);
        code = fd_write_all(copy, inflated, STEP - stream.avail_out);
        if (status != Z_STREAM_END)
            continue;
        skip_zeros(input);
        if (input_is_gzipped(input)) /* gzip files may be joined */
            status = inflateReset(&stream);
    }
    const enum gzip_flaw flaw = status == Z_BUF_ERROR       ? GZIP_CUT
                                : status != Z_STREAM_END    ? GZIP_DAMAGED
                                : input_peek(input, 1).left ? GZIP_FOLLOWED
                                                            : GZIP_SOUND;
    copy_time(input, copy);
    TRY(switch_to_copy(input, &copy, code));
    input->gzip_flaw = flaw;
    return NULL;
}

bool input_reopen(const struct input *input, struct input *again)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", input->fd);
    *again = (struct input){.fd = input->size ? open(path, O_RDONLY | O_CLOEXEC) : -1,
                            .size = input->size};
    return again->fd >= 0;
}

/* The memory that a process shares with the recorder under --heap. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/base/file.h"
#include "record/heap/channel_reader.h"
#include "tests/fuzz/fuzz.h"

#define NO_SUCH_PID 0x7fffffff

static struct error *ignore(struct event_sink *sink __attribute__((unused)),
                            const struct event *event __attribute__((unused)))
{
    return NULL;
}

/* The input is three counters, two frees, and then the ring. */
static void fill(struct heap_channel *channel, struct cursor input)
{
    channel->protocol = HEAP_PROTOCOL;
    channel->pid = NO_SUCH_PID;
    channel->ring_head = cursor_u64(&input);
    channel->frees_head = cursor_u64(&input);
    channel->dropped_bytes = cursor_u64(&input);
    cursor_copy(&input, channel->frees, 2 * sizeof *channel->frees);
    cursor_copy(&input, channel->ring, MIN(input.left, sizeof channel->ring));
}

void fuzz_heap_channel(struct cursor input)
{
    AUTO_CLOSE int fd = memfd_create("channel", MFD_ALLOW_SEALING);
    if (ftruncate(fd, sizeof(struct heap_channel)) || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))
        abort();
    struct heap_channel *channel =
        mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    fill(channel, input);
    munmap(channel, sizeof *channel);

    struct binaries *binaries = binaries_create();
    struct event_sink listener = {ignore};
    struct feed feed;
    struct capture capture;
    feed_init(&feed, binaries, true, &listener);
    capture_init(&capture, &feed, NULL);
    channel_reader_destroy(channel_reader_create(fd, NO_SUCH_PID, &capture, 0, false));
    capture_deinit(&capture);
    feed_deinit(&feed);
    binaries_destroy(binaries);
}

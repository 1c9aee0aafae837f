#include "record/capture/feed.h"

#include <errno.h>
#include <sys/epoll.h>

#include "format/base/file.h"

void feed_add(struct feed *feed, const struct event *event)
{
    runtimes_notice(feed->runtimes, event);
    error_destroy(event_send(feed->listener, event));
    event_queue_push(&feed->queue, event, NULL);
}

static struct error *accept(struct event_sink *sink, const struct event *event)
{
    feed_add(CONTAINER_OF(sink, struct feed, sink), event);
    return NULL;
}

void feed_note(struct feed *feed, uint64_t time, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    feed_add(feed, &(struct event){.kind = EVENT_NOTE, .time = time, .text = text});
}

void feed_init(struct feed *feed, struct binaries *binaries, bool reads_scripts,
               struct event_sink *listener)
{
    *feed = (struct feed){.sink.accept = accept,
                          .binaries = binaries,
                          .runtimes = runtimes_create(binaries),
                          .reads_scripts = reads_scripts,
                          .listener = listener,
                          .urgent_fd = -1};
    event_queue_init(&feed->queue);
}

void feed_deinit(struct feed *feed)
{
    event_queue_deinit(&feed->queue);
    runtimes_destroy(feed->runtimes);
    fd_close(&feed->urgent_fd);
}

int feed_watch(struct feed *feed, int fd)
{
    if (feed->urgent_fd < 0)
        feed->urgent_fd = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event readable = {.events = EPOLLIN};
    return feed->urgent_fd < 0 || epoll_ctl(feed->urgent_fd, EPOLL_CTL_ADD, fd, &readable) ? errno
                                                                                           : 0;
}

void feed_acknowledge(struct feed *feed)
{
    struct epoll_event ready[16];
    epoll_wait(feed->urgent_fd, ready, ARRAY_SIZE(ready), 0);
}

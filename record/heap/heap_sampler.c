#include "record/heap/heap_sampler.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/heap/blind_spots.h"
#include "record/heap/channel_reader.h"
#include "record/runtime/runtime_reader.h"

/* Anyone may connect, and only then shows whether it has the token. */
#define MAX_CALLERS 256
#define LONGEST_SILENCE (5 * SECOND)

struct member {
    uint32_t pid;
    struct channel_reader *reader;
    struct capture *capture;
};

struct heap_sampler {
    struct sampler base;
    const struct heap_port *port;
    struct feed *feed;
    uint32_t source;
    bool is_paused, has_stopped;
    VEC(struct caller {
        int fd;
        uint64_t since;
    }) callers;
    VEC(struct member) members;
    VEC(struct capture *) spare_captures; /* each has a stream of the feed's for good */
    struct blind_spots blind_spots;
    uint64_t most_resident;
};

static struct heap_sampler *from_base(struct sampler *base)
{
    return CONTAINER_OF(base, struct heap_sampler, base);
}

static void dismiss(struct heap_sampler *sampler, size_t index)
{
    const struct member member = sampler->members.items[index];
    const uint64_t resident = channel_reader_destroy(member.reader);
    sampler->most_resident = MAX(sampler->most_resident, resident);
    VEC_PUSH(&sampler->spare_captures, member.capture);
    sampler->members.items[index] = sampler->members.items[--sampler->members.count];
}

/* A process that has called exec comes again. */
static void admit(struct heap_sampler *sampler, uint32_t pid, int channel_fd)
{
    for (size_t i = sampler->members.count; i-- > 0;)
        if (sampler->members.items[i].pid == pid)
            dismiss(sampler, i);
    if (!sampler->spare_captures.count) {
        VEC_PUSH(&sampler->spare_captures, NEW(struct capture));
        capture_init(VEC_LAST(&sampler->spare_captures), sampler->feed, &sampler->base);
    }
    struct capture *capture = VEC_LAST(&sampler->spare_captures);
    struct channel_reader *reader =
        channel_reader_create(channel_fd, pid, capture, sampler->source, sampler->is_paused);
    if (!reader)
        return;
    sampler->spare_captures.count--;
    VEC_PUSH(&sampler->members, {pid, reader, capture});
    blind_spots_note_arrival(&sampler->blind_spots, pid, channel_reader_opened_at(reader));
}

/* False if it has said nothing yet. */
static bool hear(struct heap_sampler *sampler, int fd)
{
    char token[HEAP_TOKEN_SIZE];
    struct iovec text = {token, sizeof token};
    union {
        struct cmsghdr header;
        char room[CMSG_LEN(sizeof(int))];
    } control = {0};
    struct msghdr message = {.msg_iov = &text,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    const ssize_t size = recvmsg(fd, &message, MSG_CMSG_CLOEXEC);
    if (size < 0 || control.header.cmsg_type != SCM_RIGHTS ||
        control.header.cmsg_len != CMSG_LEN(sizeof(int)))
        return size >= 0 || errno != EAGAIN;
    AUTO_CLOSE int channel_fd = -1;
    memcpy(&channel_fd, CMSG_DATA(&control.header), sizeof channel_fd);
    const uint32_t peer = socket_peer(fd);
    if (peer && size == sizeof token && memcmp(token, sampler->port->token, sizeof token) == 0)
        admit(sampler, peer, channel_fd);
    return true;
}

static void attend(struct sampler *base)
{
    struct heap_sampler *sampler = from_base(base);
    if (sampler->has_stopped)
        return;
    size_t kept = 0;
    VEC_FOR (caller, &sampler->callers) {
        if (hear(sampler, caller->fd) || clock_now() > caller->since + LONGEST_SILENCE)
            fd_close(&caller->fd);
        else
            sampler->callers.items[kept++] = *caller;
    }
    sampler->callers.count = kept;
    for (size_t taken = 0; taken < SOMAXCONN; taken++) {
        AUTO_CLOSE int fd = accept4(sampler->port->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0)
            break;
        if (!hear(sampler, fd) && sampler->callers.count < MAX_CALLERS &&
            feed_watch(sampler->feed, fd) == 0)
            VEC_PUSH(&sampler->callers, {fd_take(&fd), clock_now()});
    }
}

static bool has_more_than_stacks(const struct heap_sampler *sampler, uint32_t pid)
{
    struct program *program =
        sampler->feed->reads_scripts ? runtimes_acquire(sampler->feed->runtimes, pid) : NULL;
    if (!program)
        return false;
    bool has_them = false;
    VEC_FOR (loaded, &program->runtimes)
        has_them |= (runtime_ops_for(loaded->image)->walk && !loaded->is_given_up) ||
                    runtime_ops_for(loaded->image)->read_labels;
    runtimes_release(sampler->feed->runtimes, program);
    return has_them;
}

static uint64_t progress(struct sampler *base, uint64_t drained_until __attribute__((unused)))
{
    struct heap_sampler *sampler = from_base(base);
    uint64_t time = clock_now();
    attend(base);
    for (size_t i = sampler->members.count; i-- > 0;) {
        const struct member *member = &sampler->members.items[i];
        if (kill((pid_t)member->pid, 0) && errno == ESRCH) {
            dismiss(sampler, i);
            continue;
        }
        if (has_more_than_stacks(sampler, member->pid))
            channel_reader_want_waiting(member->reader);
        const uint64_t own = channel_reader_progress(member->reader);
        time = MIN(time, own);
    }
    return time;
}

static bool settle(struct sampler *base, struct queued_event *queued)
{
    if (queued->event.kind != EVENT_SAMPLE && queued->event.kind != EVENT_FREE)
        blind_spots_follow(&from_base(base)->blind_spots, &queued->event);
    return true;
}

static void set_paused(struct sampler *base, bool paused)
{
    struct heap_sampler *sampler = from_base(base);
    sampler->is_paused = paused;
    VEC_FOR (member, &sampler->members)
        channel_reader_set_paused(member->reader, paused);
}

static void count(struct sampler *base, struct totals *totals)
{
    struct heap_sampler *sampler = from_base(base);
    VEC_FOR (member, &sampler->members) {
        const uint64_t resident = channel_reader_most_resident(member->reader);
        sampler->most_resident = MAX(sampler->most_resident, resident);
    }
    totals->values[TOTAL_MOST_RESIDENT] = sampler->most_resident;
}

static void stop(struct sampler *base)
{
    struct heap_sampler *sampler = from_base(base);
    shutdown(sampler->port->fd, SHUT_RDWR);
    attend(base);
    sampler->has_stopped = true;
    while (sampler->members.count)
        dismiss(sampler, sampler->members.count - 1);
    VEC_FOR (caller, &sampler->callers)
        fd_close(&caller->fd);
}

static void conclude(struct sampler *base)
{
    blind_spots_conclude(&from_base(base)->blind_spots);
}

static void destroy(struct sampler *base)
{
    struct heap_sampler *sampler = from_base(base);
    VEC_FOR (capture, &sampler->spare_captures) {
        capture_deinit(*capture);
        free(*capture);
    }
    VEC_FREE(&sampler->spare_captures);
    VEC_FREE(&sampler->members);
    VEC_FREE(&sampler->callers);
    blind_spots_deinit(&sampler->blind_spots);
    free(sampler);
}

struct error *heap_sampler_create(const struct sampler_context *context, struct sampler **sampler)
{
    static const struct sampler_ops ops = {.begin = attend,
                                           .set_paused = set_paused,
                                           .attend = attend,
                                           .progress = progress,
                                           .settle = settle,
                                           .count = count,
                                           .stop = stop,
                                           .conclude = conclude,
                                           .destroy = destroy};
    const int code = feed_watch(context->feed, context->target->heap_port.fd);
    if (code)
        return error_os(code, "cannot watch the socket for --heap");
    struct heap_sampler *created = NEW(struct heap_sampler);
    *created = (struct heap_sampler){.base = {.ops = &ops, .name = "heap"},
                                     .port = &context->target->heap_port,
                                     .feed = context->feed,
                                     .source = source_list_add_heap(context->sources),
                                     .is_paused = context->options->start_paused,
                                     .blind_spots.feed = context->feed};
    *sampler = &created->base;
    return NULL;
}

#include "record/stream/jit_watch.h"

#include <fcntl.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/path.h"
#include "format/base/text.h"
#include "format/perf/jit_files.h"
#include "record/proc/procfs.h"

#define READ_SIZE (256 * KIB)
#define MAX_READS_AT_ONCE 256
#define TAIL_SIZE 64

/* One file, which need not exist yet. */
struct jit_source {
    struct jit_symbol_sink symbols;
    uint32_t pid;
    uid_t owner;
    uint64_t process_start; /* Unix time */
    int stat_fd;
    int directory_fd; /* it outlasts the process, and its mount namespace */
    char *name;
    bool is_dump, is_refused;
    struct jitdump dump;
    uint64_t offset, inode;
    uint64_t tail_hash; /* of the bytes before the offset, to notice a rewrite */
    uint64_t last_read;
    /* During a read. */
    struct event_sink *sink;
    struct error *error;
    uint64_t time;
};

static void source_destroy(struct jit_source *source)
{
    fd_close(&source->stat_fd);
    fd_close(&source->directory_fd);
    jitdump_deinit(&source->dump);
    free(source->name);
    free(source);
}

/* Anyone can write to /tmp, and a file may be left from an earlier process with this ID. */
static bool is_the_targets(const struct jit_source *source, const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_uid == source->owner &&
           file_mtime(status) + SECOND / 10 >= source->process_start;
}

static void retire(const struct jit_watch *watch, struct jit_source *source)
{
    struct stat status;
    if (watch->removes_maps && !source->is_dump &&
        fstatat(source->directory_fd, source->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        is_the_targets(source, &status))
        unlinkat(source->directory_fd, source->name, 0);
    source_destroy(source);
}

void jit_watch_deinit(struct jit_watch *watch)
{
    VEC_FOR (source, &watch->sources)
        retire(watch, *source);
    VEC_FREE(&watch->sources);
    idmap_deinit(&watch->perf_maps);
}

static void send_symbol(struct jit_symbol_sink *symbols, const struct symbol_event *symbol)
{
    struct jit_source *source = CONTAINER_OF(symbols, struct jit_source, symbols);
    struct event event = {.kind = EVENT_JIT_SYMBOL,
                          .pid = source->pid,
                          .tid = source->pid,
                          .time = source->time,
                          .symbol = *symbol};
    /* A perf map has no times, but a line that was not there at the last read is newer
     * than that. */
    if (!symbol->since || symbol->since > clock_now())
        event.symbol.since = source->last_read;
    if (!source->error && symbol->size && symbol->size <= MAX_JIT_SYMBOL_SIZE &&
        symbol->start + symbol->size > symbol->start)
        source->error = event_send(source->sink, &event);
}

static struct jit_source *add_source(struct jit_watch *watch, const struct event *event,
                                     const char *directory, const char *name)
{
    struct thread_status status = {.effective_uid = geteuid(), .inner_pid = event->pid};
    const bool alive = procfs_status(event->pid, &status);
    AUTO_FREE char *path = alive ? xasprintf("/proc/%u/root%s", event->pid, directory) : NULL;
    struct jit_source *source = NEW(struct jit_source);
    *source = (struct jit_source){
        .symbols.add = send_symbol,
        .pid = event->pid,
        .owner = status.effective_uid,
        .stat_fd = procfs_open(event->pid, "stat"),
        .directory_fd = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1,
        .name = name ? xstrdup(name) : xasprintf("perf-%u.map", status.inner_pid),
        .is_dump = name != NULL,
    };
    if (source->directory_fd < 0)
        source->directory_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    const uint64_t age =
        alive ? procfs_age(source->stat_fd) : excess(clock_now(), event->time) + SECOND;
    source->process_start = excess(clock_read(CLOCK_REALTIME), age);
    VEC_PUSH(&watch->sources, source);
    return source;
}

void jit_watch_notice(struct jit_watch *watch, const struct event *event)
{
    const char *name = path_base(event->map.path);
    if (text_starts_with(name, "jit-") && text_ends_with(name, ".dump")) {
        VEC_FOR (source, &watch->sources)
            if ((*source)->pid == event->pid && strcmp((*source)->name, name) == 0)
                return;
        AUTO_FREE char *directory = path_directory(event->map.path);
        add_source(watch, event, directory, name);
    } else if (!event->map.path[0] && event->map.start < UINT64_C(1) << 63 &&
               !idmap_get(&watch->perf_maps, event->pid)) {
        idmap_put_pointer(&watch->perf_maps, event->pid, add_source(watch, event, "/tmp", NULL));
    }
}

static uint64_t hash_tail(int fd, uint64_t offset)
{
    uint8_t tail[TAIL_SIZE];
    const size_t size = MIN(offset, sizeof tail);
    return pread(fd, tail, size, (off_t)(offset - size)) == (ssize_t)size ? hash_bytes(tail, size)
                                                                          : 0;
}

static void read_new_part(struct jit_source *source, int fd, const struct stat *status)
{
    /* Java writes its map afresh each time that it is asked to. */
    if (!source->is_dump &&
        (status->st_ino != source->inode || hash_tail(fd, source->offset) != source->tail_hash))
        source->offset = 0;
    AUTO_FREE uint8_t *bytes =
        source->offset < (uint64_t)status->st_size ? xmalloc(READ_SIZE) : NULL;
    for (int reads = 0; bytes && reads < MAX_READS_AT_ONCE && !source->error; reads++) {
        const ssize_t size = pread(fd, bytes, READ_SIZE, (off_t)source->offset);
        const struct cursor part = cursor_over(bytes, (size_t)MAX(size, 0));
        uint64_t used = source->is_dump ? jitdump_parse(&source->dump, part, &source->symbols)
                                        : perf_map_parse(part, &source->symbols);
        if (!used && !source->is_dump && part.left == READ_SIZE) /* an endless line */
            used = READ_SIZE;
        if (!used)
            break;
        source->offset += used;
    }
    source->inode = status->st_ino;
    source->tail_hash = hash_tail(fd, source->offset);
}

static struct error *read_source(struct jit_source *source, uint64_t time, struct event_sink *sink)
{
    const uint64_t began = clock_now();
    struct stat status;
    source->time = time;
    source->sink = sink;
    if (fstatat(source->directory_fd, source->name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        AUTO_CLOSE int fd = is_the_targets(source, &status)
                                ? openat(source->directory_fd, source->name,
                                         O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                                : -1;
        if (fd >= 0 && fstat(fd, &status) == 0 && is_the_targets(source, &status)) {
            read_new_part(source, fd, &status);
        } else if (status.st_uid != source->owner && !source->is_refused) {
            source->is_refused = true;
            AUTO_FREE char *text =
                xasprintf("%s was ignored, because the user of process %u does not own it",
                          source->name, source->pid);
            source->error =
                event_send(sink, &(struct event){.kind = EVENT_NOTE, .time = time, .text = text});
        }
    }
    source->last_read = began;
    return TAKE(source->error);
}

struct error *jit_watch_read(struct jit_watch *watch, uint64_t time, struct event_sink *sink)
{
    for (size_t i = 0; i < watch->sources.count;) {
        /* A runtime may write its names as it exits, so the last read comes after that. */
        struct jit_source *source = watch->sources.items[i];
        const bool is_alive = procfs_is_alive(source->stat_fd, true);
        TRY(read_source(source, time, sink));
        if (is_alive) {
            i++;
            continue;
        }
        if (!source->is_dump)
            idmap_remove(&watch->perf_maps, source->pid);
        retire(watch, source);
        watch->sources.items[i] = watch->sources.items[--watch->sources.count];
    }
    return NULL;
}

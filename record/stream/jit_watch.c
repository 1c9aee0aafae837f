#include "record/stream/jit_watch.h"

#include <fcntl.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/path.h"
#include "format/base/text.h"
#include "format/perf/jit_files.h"
#include "record/proc/procfs.h"
#include "record/proc/time_namespace.h"

#define READ_SIZE (256 * KIB)
#define MAX_READS_AT_ONCE 256
#define TAIL_SIZE 64

/* Of a process that has no samples. Its exit may also have been lost. */
#define CHECK_INTERVAL (10 * SECOND)

/* One file, which need not exist yet. */
struct jit_file {
    struct jit_symbol_sink symbols;
    uint32_t pid;
    struct jit_file *sibling; /* an earlier one of the same process */
    uid_t owner;
    uint64_t process_start; /* Unix time */
    int stat_fd;
    int directory_fd; /* it outlasts the process, and its mount namespace */
    char *name;
    bool is_dump, is_refused;
    struct jitdump dump;
    int64_t clock_offset; /* from the process's clock to ours */
    uint64_t offset, inode;
    uint64_t tail_hash; /* of the bytes before the offset, to notice a rewrite */
    uint64_t last_read, next_check;
    uint64_t next_round; /* the first in which a sample has it read again */
    bool is_ending;      /* its process's leader has exited */
    /* During a read. */
    struct event_sink *sink;
    struct error *error;
    uint64_t time;
};

static void file_destroy(struct jit_file *file)
{
    fd_close(&file->stat_fd);
    fd_close(&file->directory_fd);
    jitdump_deinit(&file->dump);
    free(file->name);
    free(file);
}

/* Anyone can write to /tmp, and a file may be left from an earlier process with this ID. */
static bool is_the_targets(const struct jit_file *file, const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_uid == file->owner &&
           file_mtime(status) + SECOND / 10 >= file->process_start;
}

static void retire(const struct jit_watch *watch, struct jit_file *file)
{
    struct stat status;
    if (watch->removes_maps && !file->is_dump &&
        fstatat(file->directory_fd, file->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        is_the_targets(file, &status))
        unlinkat(file->directory_fd, file->name, 0);
    file_destroy(file);
}

void jit_watch_deinit(struct jit_watch *watch)
{
    VEC_FOR (file, &watch->files)
        retire(watch, *file);
    VEC_FREE(&watch->files);
    idmap_deinit(&watch->by_pid);
}

static void send_symbol(struct jit_symbol_sink *symbols, const struct symbol_event *symbol)
{
    struct jit_file *file = CONTAINER_OF(symbols, struct jit_file, symbols);
    struct event event = {.kind = EVENT_JIT_SYMBOL,
                          .pid = file->pid,
                          .tid = file->pid,
                          .time = file->time,
                          .symbol = *symbol};
    event.symbol.since = time_shifted(symbol->since, file->clock_offset);
    /* A perf map has no times, but a line that the last read lacked is newer than that. */
    if (!symbol->since || event.symbol.since > clock_now())
        event.symbol.since = file->last_read;
    if (!file->error && symbol->size && symbol->size <= MAX_JIT_SYMBOL_SIZE &&
        symbol->start + symbol->size > symbol->start)
        file->error = event_send(file->sink, &event);
}

static void add_file(struct jit_watch *watch, const struct event *event, const char *directory,
                     const char *name)
{
    struct thread_status status = {.effective_uid = geteuid(), .inner_pid = event->pid};
    const bool alive = procfs_status(event->pid, &status);
    AUTO_FREE char *path = alive ? xasprintf("/proc/%u/root%s", event->pid, directory) : NULL;
    struct jit_file *file = NEW(struct jit_file);
    *file = (struct jit_file){
        .symbols.add = send_symbol,
        .pid = event->pid,
        .sibling = idmap_get_pointer(&watch->by_pid, event->pid),
        .owner = status.effective_uid,
        .stat_fd = procfs_open(event->pid, "stat"),
        .directory_fd = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1,
        .name = name ? xstrdup(name) : xasprintf("perf-%u.map", status.inner_pid),
        .is_dump = name != NULL,
    };
    if (file->directory_fd < 0)
        file->directory_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (file->is_dump && alive)
        file->clock_offset = time_namespace_own_offset() - time_namespace_offset(event->pid);
    const uint64_t age =
        alive ? procfs_age(file->stat_fd) : excess(clock_now(), event->time) + SECOND;
    file->process_start = excess(clock_read(CLOCK_REALTIME), age);
    VEC_PUSH(&watch->files, file);
    idmap_put_pointer(&watch->by_pid, event->pid, file);
}

/* With no name, whether it has a perf map. */
static bool has_file(const struct jit_watch *watch, uint32_t pid, const char *dump_name)
{
    for (const struct jit_file *file = idmap_get_pointer(&watch->by_pid, pid); file;
         file = file->sibling)
        if (dump_name ? strcmp(file->name, dump_name) == 0 : !file->is_dump)
            return true;
    return false;
}

void jit_watch_notice(struct jit_watch *watch, const struct event *event)
{
    const char *name = path_base(event->map.path);
    if (text_starts_with(name, "jit-") && text_ends_with(name, ".dump")) {
        AUTO_FREE char *directory = path_directory(event->map.path);
        if (!has_file(watch, event->pid, name))
            add_file(watch, event, directory, name);
    } else if (!event->map.path[0] && event->map.start < UINT64_C(1) << 63 &&
               !has_file(watch, event->pid, NULL)) {
        add_file(watch, event, "/tmp", NULL);
    }
}

static uint64_t hash_tail(int fd, uint64_t offset)
{
    uint8_t tail[TAIL_SIZE];
    const size_t size = MIN(offset, sizeof tail);
    return pread(fd, tail, size, (off_t)(offset - size)) == (ssize_t)size ? hash_bytes(tail, size)
                                                                          : 0;
}

static void read_new_part(struct jit_file *file, int fd, const struct stat *status)
{
    /* Java writes its map afresh each time that it is asked to. */
    if (!file->is_dump &&
        (status->st_ino != file->inode || hash_tail(fd, file->offset) != file->tail_hash))
        file->offset = 0;
    AUTO_FREE uint8_t *bytes = file->offset < (uint64_t)status->st_size ? xmalloc(READ_SIZE) : NULL;
    for (int reads = 0; bytes && reads < MAX_READS_AT_ONCE && !file->error; reads++) {
        const ssize_t size = pread(fd, bytes, READ_SIZE, (off_t)file->offset);
        const struct cursor part = cursor_over(bytes, (size_t)MAX(size, 0));
        uint64_t used = file->is_dump ? jitdump_parse(&file->dump, part, &file->symbols)
                                      : perf_map_parse(part, &file->symbols);
        if (!used && !file->is_dump && part.left == READ_SIZE) /* an endless line */
            used = READ_SIZE;
        if (!used)
            break;
        file->offset += used;
    }
    file->inode = status->st_ino;
    file->tail_hash = hash_tail(fd, file->offset);
}

static struct error *read_file(struct jit_file *file, uint64_t time, struct event_sink *sink)
{
    const uint64_t began = clock_now();
    struct stat status;
    file->time = time;
    file->sink = sink;
    if (fstatat(file->directory_fd, file->name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        AUTO_CLOSE int fd = is_the_targets(file, &status)
                                ? openat(file->directory_fd, file->name,
                                         O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
                                : -1;
        if (fd >= 0 && fstat(fd, &status) == 0 && is_the_targets(file, &status)) {
            read_new_part(file, fd, &status);
        } else if (status.st_uid != file->owner && !file->is_refused) {
            file->is_refused = true;
            file->error = event_send_note(
                sink, time, "%s was ignored, because the user of process %u does not own it",
                file->name, file->pid);
        }
    }
    file->last_read = began;
    return TAKE(file->error);
}

static struct error *read_files_of(const struct jit_watch *watch, uint32_t pid, uint64_t time,
                                   struct event_sink *sink)
{
    for (struct jit_file *file = idmap_get_pointer(&watch->by_pid, pid); file; file = file->sibling)
        if (file->next_round <= watch->round) {
            file->next_round = watch->round + 1;
            TRY(read_file(file, time, sink));
        }
    return NULL;
}

struct error *jit_watch_precede(struct jit_watch *watch, const struct event *event,
                                struct event_sink *sink)
{
    if (event->kind == EVENT_SAMPLE)
        return read_files_of(watch, event->pid, event->time, sink);
    /* A forked process has its parent's code. */
    if (event->kind == EVENT_THREAD && event->parent.pid != event->pid)
        return read_files_of(watch, event->parent.pid, event->time, sink);
    if (event->kind == EVENT_EXIT && event->tid == event->pid)
        for (struct jit_file *file = idmap_get_pointer(&watch->by_pid, event->pid); file;
             file = file->sibling)
            file->is_ending = true;
    return NULL;
}

static void unlist(struct jit_watch *watch, const struct jit_file *file)
{
    struct jit_file *other = idmap_get_pointer(&watch->by_pid, file->pid);
    if (other != file) {
        while (other->sibling != file)
            other = other->sibling;
        other->sibling = file->sibling;
    } else if (file->sibling) {
        idmap_put_pointer(&watch->by_pid, file->pid, file->sibling);
    } else {
        idmap_remove(&watch->by_pid, file->pid);
    }
}

struct error *jit_watch_catch_up(struct jit_watch *watch, uint64_t time, bool reads_all,
                                 struct event_sink *sink)
{
    const uint64_t now = clock_now();
    watch->round++;
    for (size_t i = watch->files.count; i-- > 0;) {
        struct jit_file *file = watch->files.items[i];
        if (!reads_all && !file->is_ending && now < file->next_check)
            continue;
        file->next_check = now + CHECK_INTERVAL;
        /* A runtime may write its names as it exits, so the last read comes after that. */
        const bool is_alive = procfs_is_alive(file->stat_fd, true);
        TRY(read_file(file, time, sink));
        if (is_alive)
            continue;
        unlist(watch, file);
        retire(watch, file);
        watch->files.items[i] = watch->files.items[--watch->files.count];
    }
    return NULL;
}

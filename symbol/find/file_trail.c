#include "symbol/find/file_trail.h"

void file_trail_deinit(struct file_trail *trail)
{
    strtab_deinit(&trail->paths);
    buf_deinit(&trail->entries);
}

void file_stamp_add(struct buf *out, const struct stat *status)
{
    const uint64_t fields[] = {status->st_dev,
                               status->st_ino,
                               (uint64_t)status->st_size,
                               file_mtime(status),
                               (uint64_t)status->st_ctim.tv_sec,
                               (uint64_t)status->st_ctim.tv_nsec};
    buf_add(out, fields, sizeof fields);
}

static void add_entry(struct buf *out, const char *path)
{
    struct stat status;
    buf_add_string(out, path);
    file_stamp_add(out, stat(path, &status) ? &(struct stat){0} : &status);
}

void file_trail_add(struct file_trail *trail, const char *path)
{
    if (!trail)
        return;
    pthread_mutex_lock(&trail->lock);
    if (strtab_add(&trail->paths, path))
        add_entry(&trail->entries, path);
    pthread_mutex_unlock(&trail->lock);
}

void file_trail_break(struct file_trail *trail)
{
    if (trail)
        __atomic_store_n(&trail->is_broken, true, __ATOMIC_RELAXED);
}

bool file_trail_holds(struct cursor entries)
{
    AUTO_BUF struct buf now = {0};
    while (entries.left) {
        struct cursor path = entries;
        now.size = 0;
        add_entry(&now, cursor_string(&path));
        const uint8_t *then = cursor_take(&entries, now.size);
        if (entries.failed || memcmp(then, now.bytes, now.size) != 0)
            return false;
    }
    return true;
}

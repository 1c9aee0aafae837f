#include "report/load/window_folder.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/outfile.h"
#include "format/base/shared_path.h"
#include "format/base/text.h"
#include "format/profile/packed.h"

#define NAME_FORMAT "sprof-%Y%m%dT%H%M%SZ"
#define EXTENSION ".packed"
/* Added to the steady clock, so that files may be older than the boot. */
#define AGE_BIAS (UINT64_C(1) << 62)

static void free_files(window_file_vec *files)
{
    VEC_FOR (file, files)
        free(file->name);
    VEC_FREE(files);
}

static struct error *list(const char *path, window_file_vec *files)
{
    DIR *directory = opendir(path);
    if (!directory)
        return error_os(errno, "cannot read %s", path);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        struct tm parts = {0};
        const char *rest = strptime(entry->d_name, NAME_FORMAT, &parts);
        if (!rest || !text_ends_with(rest, EXTENSION))
            continue;
        const uint64_t repeat = *rest == '-' ? strtoull(rest + 1, NULL, 10) : 0;
        VEC_PUSH(files,
                 {(uint64_t)timegm(&parts) * SECOND + repeat % SECOND, xstrdup(entry->d_name)});
    }
    closedir(directory);
    VEC_SORT_BY(files, time);
    return NULL;
}

static struct error *make_folder(const char *path)
{
    TRY(error_context(shared_path_check(path), "cannot write in %s", path));
    if ((mkdir(path, 0700) && errno != EEXIST) || access(path, W_OK))
        return error_os(errno, "cannot write in %s", path);
    return NULL;
}

struct error *window_folder_open(struct window_folder *folder)
{
    TRY(make_folder(folder->path));
    TRY(list(folder->path, &folder->files));
    /* From here on ages go by the steady clock, so that a step of the other removes nothing. */
    VEC_FOR (file, &folder->files)
        file->time =
            AGE_BIAS + clock_now() - MIN(excess(clock_read(CLOCK_REALTIME), file->time), AGE_BIAS);
    return NULL;
}

void window_folder_deinit(struct window_folder *folder)
{
    free_files(&folder->files);
}

static void remove_old(struct window_folder *folder, size_t to_come)
{
    size_t count = 0;
    for (; count < folder->files.count; count++) {
        struct window_file *file = &folder->files.items[count];
        if ((!folder->max_count || folder->files.count - count + to_come <= folder->max_count) &&
            (!folder->max_age || AGE_BIAS + clock_now() - file->time <= folder->max_age))
            break;
        AUTO_FREE char *path = xasprintf("%s/%s", folder->path, file->name);
        unlink(path);
        free(file->name);
    }
    VEC_SPLICE(&folder->files, 0, count, 0);
}

/* Two windows may begin in one second, the clock be set back, or another agent write here too. */
static struct error *commit_under_free_name(struct window_folder *folder, struct outfile *file,
                                            const char *stem)
{
    for (unsigned repeat = 0;; repeat++) {
        AUTO_FREE char *name = xasprintf("%s%s%.0u" EXTENSION, stem, repeat ? "-" : "", repeat);
        struct error *error = outfile_commit_new(file, name);
        if (!error)
            VEC_PUSH(&folder->files, {AGE_BIAS + clock_now(), TAKE(name)});
        if (!error || error->code != EEXIST)
            return error;
        error_destroy(error);
    }
}

struct error *window_folder_add(struct window_folder *folder, const struct profile *window)
{
    error_destroy(shared_path_make_folders(folder->path)); /* a clean-up may have removed them */
    TRY(make_folder(folder->path));
    const time_t seconds = (time_t)(window->origin.unix_time / SECOND);
    struct tm parts;
    char stem[64];
    strftime(stem, sizeof stem, NAME_FORMAT, gmtime_r(&seconds, &parts));
    AUTO_FREE char *path = xasprintf("%s/%s" EXTENSION, folder->path, stem);
    struct outfile file;
    TRY(outfile_open(&file, path, 0600));
    struct output out = {.fd = file.fd};
    packed_write(window, PACKED_SMALL, &out);
    const int code = output_finish(&out);
    remove_old(folder, !code);
    struct error *error = code ? error_os(code, "cannot write %s", path)
                               : commit_under_free_name(folder, &file, stem);
    outfile_close(&file);
    return error;
}

static struct error *read_window(const char *path, struct profile *window)
{
    struct input opened;
    TRY(input_open(&opened, path));
    CLEANUP(input_close) struct input input = opened;
    struct container_header header;
    TRY(container_read_header(&input, &header));
    return packed_read(&input, PACKED_WHAT_IS_LEFT, window);
}

/* Its name tells only the second. */
static uint64_t exact_start(const char *folder, const struct window_file *file)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, file->name);
    AUTO_PROFILE struct profile window;
    profile_init(&window, false);
    error_destroy(read_window(path, &window));
    return window.origin.unix_time ? window.origin.unix_time : file->time;
}

/* Several agents' windows begin together. */
static size_t first_of_its_second(const window_file_vec *files, size_t index)
{
    while (index && files->items[index - 1].time / SECOND == files->items[index].time / SECOND)
        index--;
    return index;
}

static bool lasts_until(const char *folder, const struct window_file *file, uint64_t time)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, file->name);
    AUTO_PROFILE struct profile window;
    profile_init(&window, false);
    error_destroy(read_window(path, &window));
    return window.origin.unix_time + window.quality.figures[QUALITY_WALL_TIME] >= time;
}

struct error *window_folder_choose(const char *path, struct time_range *range, struct strtab *names,
                                   text_vec *paths)
{
    CLEANUP(free_files) window_file_vec files = {0};
    TRY(list(path, &files));
    if (!files.count)
        return error_new("%s is a folder, and holds no files of 'sprof agent'", path);
    size_t first = 0, end = files.count;
    if (range->from.kind || range->to.kind) {
        struct stat status;
        AUTO_FREE char *last = xasprintf("%s/%s", path, VEC_LAST(&files).name);
        time_range_resolve(range, exact_start(path, &files.items[0]),
                           MAX(VEC_LAST(&files).time,
                               stat(last, &status) ? 0 : (uint64_t)status.st_mtime * SECOND));
        /* Names are rounded down to seconds, and a wait is told up to a second late. */
        first = excess(VEC_COUNT_UP_TO(&files, time, excess(range->from.value, SECOND)), 1);
        end =
            MAX(VEC_COUNT_UP_TO(&files, time, MIN(range->to.value, INT64_MAX) + SECOND), first + 1);
        if (range->is_moment) {
            end = VEC_COUNT_UP_TO(&files, time, range->to.value - 1);
            if (!end || !lasts_until(path, &files.items[end - 1], range->from.value))
                return error_new("no window in %s holds that moment; they go from %s to %s", path,
                                 files.items[0].name, VEC_LAST(&files).name);
            first = end - 1;
        }
        first = first_of_its_second(&files, first);
    }
    for (size_t i = first; i < end; i++) {
        AUTO_FREE char *file = xasprintf("%s/%s", path, files.items[i].name);
        VEC_PUSH(paths, strtab_keep(names, file));
    }
    return NULL;
}

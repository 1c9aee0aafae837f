#include "report/load/profile_cache.h"

#include <fcntl.h>
#include <inttypes.h>

#include "format/base/outfile.h"
#include "format/profile/packed.h"
#include "symbol/find/cache_directory.h"
#include "symbol/find/store.h"

#define FOLDER "profiles"
#define DEFAULT_CAP_MIB 256
#define MAX_PREFACE_SIZE (64 * MIB)

/* An entry is the size of its preface, the preface (the key and the trail), and a packed file. */

static uint64_t cache_cap(void)
{
    return cache_size_setting("SPROF_CACHE_MB", DEFAULT_CAP_MIB);
}

static void add_search(struct buf *key, const struct search *search)
{
    static const char *const variables[] = {"DEBUGINFOD_URLS", "PERF_BUILDID_DIR", "HOME"};
    for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
        const char *value = getenv(variables[i]);
        buf_add_string(key, value ? value : "");
    }
    buf_add_byte(key, store_exists());
    buf_add_string(key, search->sysroot ? search->sysroot : "");
    VEC_FOR (directory, &search->debug_dirs)
        buf_add_string(key, *directory);
}

void profile_cache_init(struct profile_cache *cache, const struct input *recording,
                        const struct profile *empty, struct resolver_options *options)
{
    *cache = (struct profile_cache){0};
    struct stat file, program;
    if (!cache_cap() || fstat(recording->fd, &file) || !S_ISREG(file.st_mode) || !file.st_nlink ||
        stat("/proc/self/exe", &program))
        return;
    file_stamp_add(&cache->key, &file);
    file_stamp_add(&cache->key, &program);
    buf_add_byte(&cache->key, empty->timed);
    buf_add_byte(&cache->key, empty->times_waits);
    buf_add_byte(&cache->key, empty->merges_threads);
    buf_add_byte(&cache->key, options->with_lines);
    add_search(&cache->key, &options->search);
    options->search.trail = &cache->trail;
}

void profile_cache_deinit(struct profile_cache *cache)
{
    buf_deinit(&cache->key);
    file_trail_deinit(&cache->trail);
}

static char *entry_path(const char *directory, const struct buf *key)
{
    return xasprintf("%s/%016" PRIx64, directory, hash_bytes(key->bytes, key->size));
}

static bool read_preface(struct input *entry, const struct buf *key)
{
    struct cursor start = input_peek(entry, 4);
    const size_t size = cursor_u32(&start);
    if (start.failed || size > MAX_PREFACE_SIZE)
        return false;
    struct cursor preface = cursor_at(input_peek(entry, 4 + size), 4);
    const struct cursor its_key = cursor_sized(&preface);
    const bool holds = its_key.left == key->size &&
                       memcmp(its_key.at, key->bytes, key->size) == 0 && file_trail_holds(preface);
    return holds && input_discard(entry, 4 + size) == 4 + size;
}

static struct error *read_entry(const char *path, const struct buf *key, struct profile *profile)
{
    struct input opened;
    TRY(input_open(&opened, path));
    CLEANUP(input_close) struct input entry = opened;
    if (!read_preface(&entry, key))
        return error_new("it is out of date");
    struct container_header header;
    TRY(container_read_header(&entry, &header));
    return packed_read(&entry, PACKED_WHOLE_ONLY, profile);
}

bool profile_cache_fetch(const struct profile_cache *cache, struct profile *profile)
{
    AUTO_FREE char *directory = cache->key.size ? cache_directory(FOLDER, false) : NULL;
    if (!directory)
        return false;
    AUTO_FREE char *path = entry_path(directory, &cache->key);
    struct error *error = read_entry(path, &cache->key, profile);
    if (!error) {
        utimensat(AT_FDCWD, path, NULL, 0);
        return true;
    }
    error_destroy(error);
    AUTO_PROFILE struct profile partial = *profile;
    profile_init_like(profile, &partial);
    return false;
}

static struct error *write_entry(const char *path, const struct profile_cache *cache,
                                 const struct profile *profile)
{
    CLEANUP(outfile_close) struct outfile file;
    TRY(outfile_open(&file, path, 0600));
    AUTO_BUF struct buf preface = {0};
    buf_add_sized(&preface, cache->key.bytes, cache->key.size);
    buf_add(&preface, cache->trail.entries.bytes, cache->trail.entries.size);
    struct output out = {.fd = file.fd};
    buf_add_fixed(&out.buf, preface.size, 4);
    buf_add(&out.buf, preface.bytes, preface.size);
    packed_write(profile, PACKED_FAST, &out);
    const int code = output_finish(&out);
    return code ? error_os(code, "cannot write %s", path) : outfile_commit(&file, false);
}

void profile_cache_keep(const struct profile_cache *cache, const struct profile *profile)
{
    const uint64_t cap = cache_cap();
    const uint64_t rough_size = 8 * (profile->stacks.count + profile->samples.count);
    if (!cache->key.size || cache->trail.is_broken || rough_size > cap / 2)
        return;
    AUTO_FREE char *directory = cache_directory(FOLDER, true);
    if (!directory || !cache_make_room(directory, cap, rough_size, &(uint64_t){0}))
        return;
    AUTO_FREE char *path = entry_path(directory, &cache->key);
    error_destroy(write_entry(path, cache, profile));
}

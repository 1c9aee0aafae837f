#include "symbol/find/locate.h"

#include <errno.h>

#include "format/base/compress.h"
#include "format/base/path.h"
#include "format/base/text.h"
#include "symbol/find/download.h"
#include "symbol/find/file_trail.h"
#include "symbol/find/store.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

/* Paths to try, in order. It owns them. */
typedef VEC(char *) candidate_vec;

static void candidates_deinit(candidate_vec *candidates)
{
    VEC_FOR (path, candidates)
        free(*path);
    VEC_FREE(candidates);
}
#define AUTO_CANDIDATES CLEANUP(candidates_deinit)

static void list_debug_roots(const struct search *search, candidate_vec *roots)
{
    VEC_FOR (directory, &search->debug_dirs)
        VEC_PUSH(roots, xstrdup(*directory));
    if (search->sysroot)
        VEC_PUSH(roots, xasprintf("%s" SYSTEM_DEBUG_DIRECTORY, search->sysroot));
    VEC_PUSH(roots, xstrdup(SYSTEM_DEBUG_DIRECTORY));
}

static void add_by_build_id(const struct search *search, const struct build_id *id,
                            const char *suffix, candidate_vec *candidates)
{
    AUTO_CANDIDATES candidate_vec roots = {0};
    if (id->size >= 2)
        list_debug_roots(search, &roots);
    const struct build_id_text hex = build_id_hex(id);
    VEC_FOR (root, &roots)
        VEC_PUSH(candidates,
                 xasprintf("%s/.build-id/%.2s/%s%s", *root, hex.text, hex.text + 2, suffix));
}

char *perf_cache_path(const struct build_id *id, const char *name)
{
    const char *own = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    const struct build_id_text hex = build_id_hex(id);
    return id->size < 2 || (!own && !home)
               ? NULL
               : xasprintf("%s%s/.build-id/%.2s/%s/%s", own ? own : home, own ? "" : "/.debug",
                           hex.text, hex.text + 2, name);
}

/* What a file must be like. */
struct wanted {
    struct file_identity identity;
    bool by_checksum; /* of a debug link, where there is no build ID */
    uint32_t checksum;
    bool is_debug_file;
};

static bool is_wanted(const struct elf_file *file, const struct wanted *wanted)
{
    const struct file_identity *found = &file->identity, *identity = &wanted->identity;
    if (wanted->is_debug_file) {
        if (!elf_file_section(file, ".symtab") && !elf_file_debug_section(file, "info") &&
            !elf_file_debug_section(file, "str"))
            return false;
    } else {
        VEC_FOR (section, &file->sections) /* a debug file has the binary's ID, but not its code */
            if (section->header.sh_flags & SHF_EXECINSTR && section->header.sh_type == SHT_NOBITS)
                return false;
    }
    if (identity->build_id.size)
        return build_id_equal(&found->build_id, &identity->build_id);
    if (wanted->by_checksum)
        return checksum(0, file->image.at, file->image.left) == wanted->checksum;
    return identity->size && found->size == identity->size &&
           (found->mtime == identity->mtime || !identity->mtime);
}

/* `path` may be NULL. */
static struct elf_file *open_if_wanted(const struct search *search, const char *path,
                                       const struct wanted *wanted)
{
    struct elf_file *file = NULL;
    if (!path)
        return NULL;
    file_trail_add(search->trail, path);
    struct error *error = elf_file_open(path, &file);
    if (error && error->code != ENOENT && error->code != ENOTDIR && error->code != ENOEXEC)
        file_trail_break(search->trail); /* the cause may pass without the file changing */
    error_destroy(error);
    if (file && !is_wanted(file, wanted))
        elf_file_destroy(TAKE(file));
    return file;
}

/* One with DWARF is better than one with symbols alone, wherever it comes in the list. */
static struct elf_file *open_best(const struct search *search, const candidate_vec *candidates,
                                  const struct wanted *wanted)
{
    struct elf_file *best = NULL;
    VEC_FOR (path, candidates) {
        struct elf_file *file = open_if_wanted(search, *path, wanted);
        if (file && (!wanted->is_debug_file || elf_file_debug_section(file, "info"))) {
            elf_file_destroy(best);
            return file;
        }
        elf_file_destroy(best ? file : NULL);
        best = best ? best : file;
    }
    return best;
}

static struct elf_file *open_download(const struct search *search, const struct wanted *wanted)
{
    AUTO_FREE char *path = download(wanted->is_debug_file ? DOWNLOAD_DEBUG_FILE : DOWNLOAD_BINARY,
                                    &wanted->identity.build_id, search->downloads);
    if (!path && wanted->identity.build_id.size && download_has_servers())
        file_trail_break(search->trail); /* the next try may succeed */
    return open_if_wanted(search, path, wanted);
}

static struct elf_file *open_copy(const struct search *search, const char *original_path,
                                  struct wanted wanted)
{
    AUTO_FREE char *path = store_path(&wanted.identity, original_path);
    wanted.identity.mtime = 0; /* the copy's name holds the original's */
    return open_if_wanted(search, path, &wanted);
}

static struct error *explain_missing(const char *path, const struct file_identity *identity)
{
    struct elf_file *file;
    TRY(elf_file_open(path, &file));
    elf_file_destroy(file);
    if (!identity->build_id.size && !identity->size)
        return error_new(
            "the profile has no build ID, size or time to recognise %s by, so it is not used",
            path);
    return error_new("%s has changed since the recording (its %s differs), so it is not used", path,
                     identity->build_id.size ? "build ID" : "size or time");
}

struct error *locate_binary(const struct search *search, const text_vec *paths,
                            const struct file_identity *identity, struct elf_file **binary)
{
    AUTO_CANDIDATES candidate_vec candidates = {0};
    VEC_FOR (path, paths) {
        if (search->sysroot)
            VEC_PUSH(&candidates, xasprintf("%s%s", search->sysroot, *path));
        VEC_PUSH(&candidates, xstrdup(*path));
        VEC_FOR (directory, &search->debug_dirs)
            VEC_PUSH(&candidates, xasprintf("%s/%s", *directory, path_base(*path)));
    }
    add_by_build_id(search, &identity->build_id, "", &candidates);
    VEC_PUSH(&candidates, perf_cache_path(&identity->build_id, "elf"));
    const struct wanted wanted = {.identity = *identity};
    *binary = search->prefers_copies ? open_copy(search, paths->items[0], wanted) : NULL;
    if (!*binary)
        *binary = open_best(search, &candidates, &wanted);
    if (!*binary)
        *binary = open_copy(search, paths->items[0], wanted);
    if (!*binary)
        *binary = open_download(search, &wanted);
    return *binary ? NULL : explain_missing(paths->items[0], identity);
}

static void add_by_debug_link(const struct search *search, const char *path, const char *name,
                              candidate_vec *candidates)
{
    AUTO_FREE char *directory = path_directory(path);
    const char *const prefixes[] = {search->sysroot, ""};
    for (size_t i = !search->sysroot; i < ARRAY_SIZE(prefixes); i++) {
        if (strcmp(name, path_base(path)) != 0)
            VEC_PUSH(candidates, xasprintf("%s%s/%s", prefixes[i], directory, name));
        VEC_PUSH(candidates, xasprintf("%s%s/.debug/%s", prefixes[i], directory, name));
    }
    AUTO_CANDIDATES candidate_vec roots = {0};
    list_debug_roots(search, &roots);
    VEC_FOR (root, &roots) {
        VEC_PUSH(candidates, xasprintf("%s%s/%s", *root, directory, name));
        VEC_PUSH(candidates, xasprintf("%s/%s", *root, name));
    }
}

struct elf_file *locate_debug_file(const struct search *search, const struct elf_file *binary,
                                   const char *path)
{
    const struct build_id *id = &binary->identity.build_id;
    struct wanted wanted = {.identity.build_id = *id, .is_debug_file = true};
    AUTO_CANDIDATES candidate_vec candidates = {0};
    add_by_build_id(search, id, ".debug", &candidates);
    const struct elf_section *section = elf_file_section(binary, ".gnu_debuglink");
    if (section) {
        struct cursor link = section->data;
        const char *name = cursor_string(&link);
        cursor_take(&link, -(strlen(name) + 1) & 3);
        wanted.checksum = cursor_u32(&link);
        wanted.by_checksum = !link.failed;
        add_by_debug_link(search, path, name, &candidates);
    }
    if (id->size) { /* an unstripped copy of the binary will do too */
        VEC_FOR (directory, &search->debug_dirs) {
            VEC_PUSH(&candidates, xasprintf("%s/%s.debug", *directory, path_base(path)));
            VEC_PUSH(&candidates, xasprintf("%s/%s", *directory, path_base(path)));
        }
        VEC_PUSH(&candidates, store_path(&binary->identity, path));
        VEC_PUSH(&candidates, perf_cache_path(id, "debug"));
    }
    struct elf_file *file = open_best(search, &candidates, &wanted);
    struct elf_file *downloaded =
        file && elf_file_debug_section(file, "info") ? NULL : open_download(search, &wanted);
    elf_file_destroy(downloaded ? file : NULL);
    return downloaded ? downloaded : file;
}

struct elf_file *locate_common_file(const struct search *search, const struct elf_file *debug_file)
{
    const struct elf_section *section = elf_file_section(debug_file, ".gnu_debugaltlink");
    if (!section)
        return NULL;
    struct cursor link = section->data;
    const char *name = cursor_string(&link);
    const struct wanted wanted = {.identity.build_id = build_id_from(link.at, link.left),
                                  .is_debug_file = true};
    AUTO_CANDIDATES candidate_vec candidates = {0};
    AUTO_FREE char *real_path = realpath(debug_file->path, NULL); /* .build-id holds links */
    AUTO_FREE char *directory = path_directory(real_path ? real_path : debug_file->path);
    VEC_PUSH(&candidates, name[0] == '/' ? xstrdup(name) : xasprintf("%s/%s", directory, name));
    if (search->sysroot)
        VEC_PUSH(&candidates, xasprintf("%s/%s", search->sysroot, name));
    VEC_FOR (root, &search->debug_dirs) {
        const bool is_system = text_starts_with(name, SYSTEM_DEBUG_DIRECTORY "/");
        VEC_PUSH(&candidates,
                 xasprintf("%s/%s", *root,
                           is_system ? name + strlen(SYSTEM_DEBUG_DIRECTORY) : path_base(name)));
    }
    add_by_build_id(search, &wanted.identity.build_id, ".debug", &candidates);
    struct elf_file *file = open_best(search, &candidates, &wanted);
    return file ? file : open_download(search, &wanted);
}

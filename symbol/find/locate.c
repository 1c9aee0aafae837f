#include "symbol/find/locate.h"

#include <errno.h>
#include <unistd.h>

#include "format/base/path.h"
#include "format/base/text.h"
#include "symbol/find/download.h"
#include "symbol/find/file_trail.h"
#include "symbol/find/match.h"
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

/* The last separator, since the name of a member never holds one. NULL if there is none. */
static const char *archive_path_end(const char *path)
{
    const char *last = NULL;
    for (const char *at = path; (at = strstr(at, ARCHIVE_SEPARATOR)); at++)
        last = at;
    return last;
}

static struct error *open_path(const struct search *search, const char *path,
                               uint64_t archive_offset, struct elf_file **file)
{
    const char *end = archive_offset ? archive_path_end(path) : NULL;
    AUTO_FREE char *archive = end ? xstrndup(path, (size_t)(end - path)) : NULL;
    file_trail_add(search->trail, archive ? archive : path);
    return archive ? elf_file_open_at(archive, archive_offset, file) : elf_file_open(path, file);
}

/* `path` may be NULL. */
static struct elf_file *try_open(const struct search *search, const char *path,
                                 uint64_t archive_offset)
{
    struct elf_file *file = NULL;
    struct error *error = path ? open_path(search, path, archive_offset, &file) : NULL;
    if (error && error->code != ENOENT && error->code != ENOTDIR && error->code != ENOEXEC)
        file_trail_break(search->trail); /* the cause may pass without the file changing */
    error_destroy(error);
    return file;
}

static char *try_download(const struct search *search, enum download_kind kind,
                          const struct build_id *id)
{
    char *path = download(kind, id, search->downloads);
    if (!path && id->size && download_has_servers())
        file_trail_break(search->trail); /* the next try may succeed */
    return path;
}

/* The best binary so far. */
struct binary_choice {
    const struct search *search;
    const struct file_identity *recorded;
    struct elf_file *file;
    enum match match;
};

static void consider_binary(struct binary_choice *choice, const char *path, bool is_stored)
{
    if (choice->match == MATCH_SAME)
        return;
    struct elf_file *file = try_open(choice->search, path, choice->recorded->archive_offset);
    if (file && !search_admits_machine(choice->search, file->header.e_machine))
        elf_file_destroy(TAKE(file));
    const enum match match = file ? match_binary(file, choice->recorded, is_stored) : MATCH_NONE;
    /* A copy from the time of a recording is likelier than a file that was written after it. */
    if (match > choice->match || (match == MATCH_LIKELY && match == choice->match && is_stored)) {
        elf_file_destroy(choice->file);
        choice->file = TAKE(file);
        choice->match = match;
    }
    elf_file_destroy(file);
}

static void consider_copies(struct binary_choice *choice, const char *original_path)
{
    for (enum store_name name = 0; name < STORE_NAME_COUNT && choice->match != MATCH_SAME; name++) {
        AUTO_FREE char *path = store_path(choice->recorded, original_path, name);
        consider_binary(choice, path, true);
    }
}

static struct error *explain_missing(const struct search *search, const char *path,
                                     const struct file_identity *identity)
{
    struct elf_file *file = NULL;
    struct error *error = open_path(search, path, identity->archive_offset, &file);
    if (error && (error->code != ENOEXEC || !identity->archive_offset))
        return error;
    error_destroy(error);
    if (file && !search_admits_machine(search, file->header.e_machine)) {
        elf_file_destroy(file);
        return error_new("%s is not for %s, which the recording is from, so it is not used", path,
                         search->arch->name);
    }
    const char *difference = !file || !identity->build_id.size ? "its size or time differs"
                             : build_id_equal(&file->identity.build_id, &identity->build_id)
                                 ? "its code or names differ, under the same build ID"
                                 : "its build ID differs";
    elf_file_destroy(file);
    if (!identity->build_id.size && !identity->size)
        return error_new(
            "the profile has no build ID, size or time to recognise %s by, so it is not used",
            path);
    return error_new("%s has changed since the recording (%s), so it is not used", path,
                     difference);
}

struct error *locate_binary(const struct search *search, const text_vec *paths,
                            const struct file_identity *identity, struct elf_file **binary)
{
    AUTO_CANDIDATES candidate_vec candidates = {0};
    VEC_FOR (path, paths) {
        if (search->sysroot)
            VEC_PUSH(&candidates, xasprintf("%s%s", search->sysroot, *path));
        VEC_PUSH(&candidates, xstrdup(*path));
        const char *archive_end = identity->archive_offset ? archive_path_end(*path) : NULL;
        const char *archive_name =
            archive_end ? memrchr(*path, '/', (size_t)(archive_end - *path)) : NULL;
        VEC_FOR (directory, &search->debug_dirs) {
            VEC_PUSH(&candidates, xasprintf("%s/%s", *directory, path_base(*path)));
            if (archive_name)
                VEC_PUSH(&candidates, xasprintf("%s%s", *directory, archive_name));
        }
    }
    add_by_build_id(search, &identity->build_id, "", &candidates);
    VEC_PUSH(&candidates, perf_cache_path(&identity->build_id, "elf"));
    struct binary_choice choice = {.search = search, .recorded = identity};
    if (search->prefers_copies)
        consider_copies(&choice, paths->items[0]);
    VEC_FOR (path, &candidates)
        consider_binary(&choice, *path, false);
    if (!search->prefers_copies)
        consider_copies(&choice, paths->items[0]);
    if (!choice.file) {
        AUTO_FREE char *path = try_download(search, DOWNLOAD_BINARY, &identity->build_id);
        consider_binary(&choice, path, false);
    }
    *binary = choice.file;
    if (*binary)
        return NULL;
    /* A file under the sysroot is the one that the user expects to be taken. */
    const bool is_in_sysroot = search->sysroot && access(candidates.items[0], F_OK) == 0;
    return explain_missing(search, is_in_sysroot ? candidates.items[0] : paths->items[0], identity);
}

static void add_beside(const struct search *search, const char *path, const char *name,
                       candidate_vec *candidates)
{
    AUTO_FREE char *directory = path_directory(path);
    const char *const prefixes[] = {search->sysroot, ""};
    for (size_t i = !search->sysroot; i < ARRAY_SIZE(prefixes); i++) {
        if (strcmp(name, path_base(path)) != 0)
            VEC_PUSH(candidates, xasprintf("%s%s/%s", prefixes[i], directory, name));
        VEC_PUSH(candidates, xasprintf("%s%s/.debug/%s", prefixes[i], directory, name));
    }
}

static void add_under_roots(const struct search *search, const char *path, const char *name,
                            candidate_vec *candidates)
{
    AUTO_FREE char *directory = path_directory(path);
    AUTO_CANDIDATES candidate_vec roots = {0};
    list_debug_roots(search, &roots);
    VEC_FOR (root, &roots) {
        VEC_PUSH(candidates, xasprintf("%s%s/%s", *root, directory, name));
        VEC_PUSH(candidates, xasprintf("%s/%s", *root, name));
    }
}

static bool has_dwarf(const struct elf_file *file)
{
    return file && elf_file_debug_section(file, "info");
}

enum debug_place {
    PLACE_BESIDE,
    PLACE_ELSEWHERE,
    PLACE_ANOTHER_RECORDING, /* nobody chose it for this one, so symbols alone are not believed */
};

/* One with DWARF is better than one with symbols alone, wherever it comes in the list. */
static void consider_debug_file(const struct search *search, const struct stripped_binary *binary,
                                const char *path, enum debug_place place,
                                struct debug_choice *choice)
{
    struct elf_file *file = has_dwarf(choice->file) ? NULL : try_open(search, path, 0);
    if (file && (has_dwarf(file) || (!choice->file && place != PLACE_ANOTHER_RECORDING))) {
        if (match_debug_file(file, binary->file, &binary->recorded->digests,
                             place == PLACE_BESIDE)) {
            elf_file_destroy(choice->file);
            choice->file = TAKE(file);
            choice->is_cached = place == PLACE_ANOTHER_RECORDING;
        } else {
            choice->saw_another_build |= place != PLACE_ANOTHER_RECORDING && has_names(file);
        }
    }
    elf_file_destroy(file);
}

void locate_debug_copy(const struct search *search, const struct stripped_binary *binary,
                       const char *path, struct debug_choice *choice)
{
    const struct elf_file *before = choice->file;
    consider_debug_file(search, binary, path, PLACE_ELSEWHERE, choice);
    choice->is_cached |= choice->file != before;
}

void locate_debug_file(const struct search *search, const struct stripped_binary *binary,
                       struct debug_choice *choice)
{
    const struct build_id *id = &binary->file->identity.build_id;
    const struct debug_link link = debug_link_of(binary->file);
    AUTO_CANDIDATES candidate_vec candidates = {0};
    add_by_build_id(search, id, ".debug", &candidates);
    const size_t first_beside = candidates.count;
    if (link.name)
        add_beside(search, binary->path, link.name, &candidates);
    const size_t beside_count = candidates.count - first_beside;
    if (link.name)
        add_under_roots(search, binary->path, link.name, &candidates);
    if (id->size) { /* an unstripped copy of the binary will do too */
        VEC_FOR (directory, &search->debug_dirs) {
            VEC_PUSH(&candidates, xasprintf("%s/%s.debug", *directory, path_base(binary->path)));
            VEC_PUSH(&candidates, xasprintf("%s/%s", *directory, path_base(binary->path)));
        }
    }
    for (size_t i = 0; i < candidates.count; i++)
        consider_debug_file(search, binary, candidates.items[i],
                            i - first_beside < beside_count ? PLACE_BESIDE : PLACE_ELSEWHERE,
                            choice);
    if (!id->size)
        return;
    AUTO_FREE char *stored = store_path(&binary->file->identity, binary->path, STORE_SHORT_NAME);
    consider_debug_file(search, binary, stored, PLACE_ANOTHER_RECORDING, choice);
    AUTO_FREE char *perfs = perf_cache_path(id, "debug");
    locate_debug_copy(search, binary, perfs, choice);
}

void download_debug_file(const struct search *search, const struct stripped_binary *binary,
                         struct debug_choice *choice)
{
    if (has_dwarf(choice->file))
        return;
    AUTO_FREE char *path =
        try_download(search, DOWNLOAD_DEBUG_FILE, &binary->file->identity.build_id);
    locate_debug_copy(search, binary, path, choice);
}

static struct elf_file *open_common_file(const struct search *search, const char *path,
                                         const struct build_id *id)
{
    struct elf_file *file = try_open(search, path, 0);
    if (file && !(id->size && has_names(file) && build_id_equal(&file->identity.build_id, id)))
        elf_file_destroy(TAKE(file));
    return file;
}

struct elf_file *locate_common_file(const struct search *search, const struct elf_file *debug_file)
{
    const struct elf_section *section = elf_file_section(debug_file, ".gnu_debugaltlink");
    if (!section)
        return NULL;
    struct cursor link = section->data;
    const char *name = cursor_string(&link);
    const struct build_id id = build_id_from(link.at, link.left);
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
    add_by_build_id(search, &id, ".debug", &candidates);
    VEC_PUSH(&candidates, store_debug_path(&id, &(struct digests){0}, STORED_COMMON_FILE));
    VEC_FOR (path, &candidates) {
        struct elf_file *file = open_common_file(search, *path, &id);
        if (file)
            return file;
    }
    AUTO_FREE char *downloaded = try_download(search, DOWNLOAD_DEBUG_FILE, &id);
    return open_common_file(search, downloaded, &id);
}

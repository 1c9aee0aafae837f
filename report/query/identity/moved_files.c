#include "report/query/identity/moved_files.h"

#include "format/base/path.h"
#include "report/query/tally.h"

/* Bounds the work for a name like __init__.py. */
#define MAX_CANDIDATES (1U << 20)
#define MAX_LEVELS 32

struct candidate {
    uint64_t rank; /* the longest common end first, and then the nearest to the root */
    uint32_t paths[2];
    size_t common_names;
    enum file_use use;
};
typedef VEC(struct candidate) candidate_vec;

void moved_files_deinit(struct moved_files *moved)
{
    for (size_t side = 0; side < 2; side++) {
        VEC_FREE(&moved->files[side]);
        idmap_deinit(&moved->uses[side]);
    }
    idmap_deinit(&moved->matches);
}

void moved_files_add(struct moved_files *moved, bool is_of_model, uint32_t path, enum file_use use)
{
    const uintptr_t known = idmap_get(&moved->uses[is_of_model], path);
    if (!known)
        VEC_PUSH(&moved->files[is_of_model], path);
    idmap_put(&moved->uses[is_of_model], path, MAX(known, (uintptr_t)use + 1));
}

static size_t count_common_names(const char *a, const char *b)
{
    size_t count = 0;
    for (size_t i = strlen(a), j = strlen(b); i && j && a[i - 1] == b[j - 1];) {
        i--;
        j--;
        count += a[i] != '/' && (!i || a[i - 1] == '/') && (!j || b[j - 1] == '/');
    }
    return count;
}

/* A hash of the folder that lies so many levels above the file. */
static uint64_t folder_key(const char *path, size_t levels)
{
    size_t length = strlen(path);
    for (; levels > 0; levels--)
        while (length && path[--length] != '/')
            continue;
    return hash_bytes(path, length);
}

static uint64_t folders_key(const char *own, const char *model, size_t levels)
{
    return TALLY_KEY(folder_key(own, levels), folder_key(model, levels));
}

/* Notes that the files' folders answer to each other, and those above while their names are alike.
 */
static void settle(struct tally *folders, const char *own, const char *model)
{
    const size_t levels = own == model ? 2 : count_common_names(own, model);
    for (size_t level = 1; level <= MIN(levels, (size_t)MAX_LEVELS); level++)
        tally_add(folders, folders_key(own, model, level), 0);
}

/* billing/views.py has not become search/views.py if the folder that holds both has stayed. */
static bool is_believable(const struct tally *folders, const struct candidate *candidate,
                          const char *own, const char *model, bool expects_moves)
{
    const size_t common = candidate->common_names;
    if (candidate->use == FILE_COMPILED || (expects_moves && common > 1) ||
        tally_has(folders, folders_key(own, model, common)))
        return true;
    return !tally_has(folders, folders_key(own, model, common + 1)) &&
           (expects_moves || common > 1 || candidate->use == FILE_RUN_SCRIPT);
}

static void find_candidates(const struct moved_files *moved, const struct strtab *strings,
                            candidate_vec *candidates)
{
    struct vacant {
        uint64_t name;
        uint32_t path;
    };
    AUTO_VEC VEC(struct vacant) vacant = {0};
    VEC_FOR (file, &moved->files[1])
        if (!idmap_get(&moved->uses[0], *file))
            VEC_PUSH(&vacant, {hash_text(path_base(strtab_text(strings, *file))), *file});
    VEC_SORT_BY(&vacant, name);
    VEC_FOR (file, &moved->files[0]) {
        if (idmap_get(&moved->uses[1], *file))
            continue;
        const char *path = strtab_text(strings, *file);
        const uint64_t name = hash_text(path_base(path));
        const uint32_t depth = (uint32_t)count_common_names(path, path);
        const enum file_use use = (enum file_use)(idmap_get(&moved->uses[0], *file) - 1);
        for (size_t number = VEC_COUNT_UP_TO(&vacant, name, name);
             number && vacant.items[number - 1].name == name && candidates->count < MAX_CANDIDATES;
             number--) {
            const uint32_t other = vacant.items[number - 1].path;
            const size_t common = count_common_names(path, strtab_text(strings, other));
            VEC_PUSH(candidates,
                     {idmap_pair(~(uint32_t)common, 2 * depth + (use != FILE_RUN_SCRIPT)),
                      {*file, other},
                      common,
                      use});
        }
    }
    VEC_SORT_BY(candidates, rank);
}

void moved_files_match(struct moved_files *moved, const struct strtab *strings, bool expects_moves)
{
    AUTO_TALLY struct tally folders = {0};
    AUTO_TALLY struct tally taken = {0};
    AUTO_VEC candidate_vec candidates = {0};
    VEC_FOR (file, &moved->files[0])
        if (idmap_get(&moved->uses[1], *file) &&
            strtab_text(strings, *file)[0] != '<') /* no file */
            settle(&folders, strtab_text(strings, *file), strtab_text(strings, *file));
    find_candidates(moved, strings, &candidates);
    VEC_FOR (candidate, &candidates) {
        const char *own = strtab_text(strings, candidate->paths[0]),
                   *model = strtab_text(strings, candidate->paths[1]);
        if (idmap_get(&moved->matches, candidate->paths[0]) ||
            tally_has(&taken, candidate->paths[1]) ||
            !is_believable(&folders, candidate, own, model, expects_moves))
            continue;
        idmap_put(&moved->matches, candidate->paths[0], candidate->paths[1]);
        tally_add(&taken, candidate->paths[1], 0);
        settle(&folders, own, model);
    }
}

uint32_t moved_files_find(const struct moved_files *moved, uint32_t path)
{
    const uint32_t match = (uint32_t)idmap_get(&moved->matches, path);
    return match ? match : path;
}

#include "report/query/moved_files.h"

#include "format/base/path.h"
#include "report/query/tally.h"

/* Bounds the work for a name like __init__.py. */
#define MAX_CANDIDATES (1U << 20)

struct candidate {
    uint64_t rank; /* the longest common end first, and then the nearest to the root */
    uint32_t paths[2];
    size_t common_names;
    bool is_script;
};
typedef VEC(struct candidate) candidate_vec;

void moved_files_deinit(struct moved_files *moved)
{
    for (size_t side = 0; side < 2; side++) {
        VEC_FREE(&moved->files[side]);
        idmap_deinit(&moved->listed[side]);
    }
    idmap_deinit(&moved->matches);
}

void moved_files_add(struct moved_files *moved, bool is_of_model, uint32_t path, bool is_script)
{
    if (idmap_get(&moved->listed[is_of_model], path))
        return;
    idmap_put(&moved->listed[is_of_model], path, true);
    VEC_PUSH(&moved->files[is_of_model], {path, is_script});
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
static uint64_t folder_key(const char *path, int levels)
{
    size_t length = strlen(path);
    for (; levels > 0; levels--)
        while (length && path[--length] != '/')
            continue;
    return hash_bytes(path, length);
}

static uint64_t folders_key(const char *own, const char *model, int levels)
{
    return TALLY_KEY(folder_key(own, levels), folder_key(model, levels));
}

/* Notes that the files' folders answer to each other, and those above if their names are alike. */
static void settle(struct tally *folders, const char *own, const char *model)
{
    tally_add(folders, folders_key(own, model, 1), 0);
    if (count_common_names(own, model) > 1)
        tally_add(folders, folders_key(own, model, 2), 0);
}

/* billing/views.py has not become search/views.py if the folder that holds both has stayed. */
static bool are_in_sibling_folders(const struct tally *folders, const char *own, const char *model)
{
    return !tally_has(folders, folders_key(own, model, 1)) &&
           tally_has(folders, folders_key(own, model, 2));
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
        if (!idmap_get(&moved->listed[0], file->path))
            VEC_PUSH(&vacant, {hash_text(path_base(strtab_text(strings, file->path))), file->path});
    VEC_SORT_BY(&vacant, name);
    VEC_FOR (file, &moved->files[0]) {
        if (idmap_get(&moved->listed[1], file->path))
            continue;
        const char *path = strtab_text(strings, file->path);
        const uint64_t name = hash_text(path_base(path));
        for (size_t number = VEC_COUNT_UP_TO(&vacant, name, name);
             number && vacant.items[number - 1].name == name && candidates->count < MAX_CANDIDATES;
             number--) {
            const uint32_t other = vacant.items[number - 1].path;
            const size_t common = count_common_names(path, strtab_text(strings, other));
            VEC_PUSH(candidates,
                     {idmap_pair(~(uint32_t)common, (uint32_t)count_common_names(path, path)),
                      {file->path, other},
                      common,
                      file->is_script});
        }
    }
    VEC_SORT_BY(candidates, rank);
}

void moved_files_match(struct moved_files *moved, const struct strtab *strings)
{
    AUTO_TALLY struct tally folders = {0};
    AUTO_TALLY struct tally taken = {0};
    AUTO_VEC candidate_vec candidates = {0};
    VEC_FOR (file, &moved->files[0])
        if (idmap_get(&moved->listed[1], file->path))
            settle(&folders, strtab_text(strings, file->path), strtab_text(strings, file->path));
    find_candidates(moved, strings, &candidates);
    VEC_FOR (candidate, &candidates) {
        const char *own = strtab_text(strings, candidate->paths[0]),
                   *model = strtab_text(strings, candidate->paths[1]);
        if (idmap_get(&moved->matches, candidate->paths[0]) ||
            tally_has(&taken, candidate->paths[1]) ||
            (candidate->is_script && candidate->common_names < 2 &&
             are_in_sibling_folders(&folders, own, model)))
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

#include "report/query/identity/file_labels.h"

#include "format/base/path.h"

#define MAX_FOLDERS 16

void file_labels_deinit(struct file_labels *labels)
{
    idmap_deinit(&labels->folder_counts);
}

const char *file_label(const struct file_labels *labels, const char *path)
{
    const char *label = path_base(path);
    for (size_t left = idmap_get(&labels->folder_counts, hash_text(label)); left && label > path;
         left--) {
        const char *slash = memrchr(path, '/', (size_t)(label - 1 - path));
        label = slash ? slash + 1 : path;
    }
    return label;
}

/* Adds a folder to the labels that two files share. Returns whether there were any. */
static bool lengthen(struct file_labels *labels, const struct profile *profile)
{
    CLEANUP(idmap_deinit) struct idmap owners = {0};
    CLEANUP(idmap_deinit) struct idmap shared = {0};
    VEC_FOR (function, &profile->functions) {
        const char *path = profile_text(profile, function->file);
        const uint64_t label = hash_text(file_label(labels, path));
        const uintptr_t owner = idmap_get(&owners, label);
        if (!owner && function->file)
            idmap_put(&owners, label, function->file);
        else if (owner != function->file)
            idmap_put(&shared, hash_text(path_base(path)), true);
    }
    IDMAP_FOR (entry, &shared)
        idmap_put(&labels->folder_counts, entry->key,
                  idmap_get(&labels->folder_counts, entry->key) + 1);
    return shared.count > 0;
}

void file_labels_fit(struct file_labels *labels, const struct profile *profile)
{
    for (int i = 0; i < MAX_FOLDERS; i++)
        if (!lengthen(labels, profile))
            break;
}
